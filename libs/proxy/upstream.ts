import { withDeadline } from '../processes/deadline.js';
import { BASE, isTrained } from '../release/release.js';
import { adapterName } from '../serving/adapter-name.js';
import type { Fleet } from '../serving/fleet.js';
import type { ModelServer, Started } from '../serving/model-server.js';
import type { Exchange } from './exchange.js';
import { refusalOf } from './failure.js';
import type { Router } from './router.js';
import { withSampling } from './sampling.js';

const SEARCH_MS = 1000;

/** vLLM answers 404. SGLang answers 400, as it does to a bad request, so its words must tell. */
function lacksAdapter(status: number, text: string, name: string): boolean {
  return status === 404 || (status === 400 && /lora adapter/i.test(text) && text.includes(name));
}

/** Sends each call to a server that has its checkpoint or, if none has, to its fallback. */
export class Upstream {
  constructor(
    private readonly fleet: Fleet,
    private readonly router: Router,
    private readonly onFallback: (policy: string) => void,
  ) {}

  /** Throws unless a server begins to answer. */
  async start(exchange: Exchange, signal: AbortSignal): Promise<Started> {
    const { target, policy } = exchange;
    const isAdapter = target !== null && isTrained(target);
    const askOf = async (server: ModelServer | null): Promise<Started | null> => {
      if (!server) return null;
      // Such a server may ignore `model`, and its base model's answer would pass for the checkpoint's.
      if (isAdapter && !(await server.describe()).dialect.adapters) return null;
      const started = await this.send(exchange, server, signal);
      const { statusCode, headers, body } = started.response;
      if (statusCode === 200) return started;
      const text = server.endpoint.withoutKey(await body.text());
      if (isAdapter && lacksAdapter(statusCode, text, adapterName(target))) return null;
      throw refusalOf(statusCode, text, headers['retry-after']?.toString());
    };
    const started =
      (await askOf(this.fleet.serverOf(target))) ??
      (isAdapter ? await askOf(await this.findReplica(adapterName(target))) : null);
    if (started) return started;

    // It is recorded as what answered, and in no arm, so no checkpoint is judged by this answer.
    exchange.route = this.router.fallbackOf(policy, exchange.route);
    exchange.target = this.router.checkpointOf(policy, exchange.route);
    this.onFallback(policy.name);
    return this.start(exchange, signal);
  }

  private async send(
    exchange: Exchange,
    server: ModelServer,
    signal: AbortSignal,
  ): Promise<Started> {
    const { request, policy, explored, target } = exchange;
    const served = (exchange.served = await server.describe());
    const body = (exchange.sent = withSampling(request.body, policy, served.dialect, explored));
    body.model = server.nameOf(
      target && isTrained(target) ? adapterName(target) : BASE,
      policy.name,
    );
    const started = await server.start(served, { api: request.api, body }, signal);
    exchange.logprobsMode = started.logprobsMode;
    return started;
  }

  /** The first replica to say that it has the adapter, so that one which hangs delays nobody. */
  private findReplica(name: string): Promise<ModelServer | null> {
    const { replicas, main } = this.fleet;
    const holders = replicas
      .filter(({ server }) => server !== main)
      .map(async ({ server }) => {
        if ((await server.loadedNames()).includes(name)) return server;
        throw new Error(`${server.url} lacks ${name}`);
      });
    return withDeadline(Promise.any(holders), SEARCH_MS, 'the replicas').catch(() => null);
  }
}

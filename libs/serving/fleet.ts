import type { Artifacts } from '../artifacts/artifacts.js';
import { describeError, InputError } from '../errors/errors.js';
import type { Finding } from '../gate/verdict.js';
import { untilAborted } from '../processes/deadline.js';
import type { CheckpointPublished, ModelProposed } from '../records/types.js';
import { BASE, isTrained, type Checkpoint, type Release } from '../release/release.js';
import { adapterName } from './adapter-name.js';
import { checkAnswers } from './elsewhere.js';
import { ModelServer } from './model-server.js';
import { findDeaf, nats } from './probe.js';
import { Replica } from './replica.js';
import { checkpointOf } from './routable.js';
import { keyFor, modelSettings, type ModelSettings } from './settings.js';

/** Where a checkpoint is asked. */
export interface Place {
  server: ModelServer;
  /** What to put in a request's `model`. */
  model: string;
}

/** Every model server: the pipeline's own, the replicas behind that, and those of proposed models. */
export class Fleet {
  readonly replicas: Replica[];
  private readonly proposed = new Map<string, ModelServer>();

  constructor(
    /** Takes the traffic. With replicas, it is the balancer in front of them. */
    readonly main: ModelServer,
    private readonly settings: ModelSettings,
    artifacts: Artifacts,
  ) {
    const servers = settings.replicas?.map(
      (url) => new ModelServer(url, main.model, { ...settings, api_key: keyFor(url, settings) }),
    );
    this.replicas = (servers ?? [main]).map((server) => new Replica(server, artifacts));
  }

  /** For the base, a checkpoint of the lineage, or the candidate. Throws for any other name. */
  locate(release: Release, name: string): Place {
    return this.placeOf(checkpointOf(release, name), release.policy);
  }

  /** Null stands for the base. */
  placeOf(checkpoint: Checkpoint | null, policy: string): Place {
    const server = this.serverOf(checkpoint);
    const adapter = checkpoint && isTrained(checkpoint) ? adapterName(checkpoint) : BASE;
    return { server, model: server.nameOf(adapter, policy) };
  }

  serverOf(checkpoint: Checkpoint | null): ModelServer {
    if (!checkpoint || isTrained(checkpoint)) return this.main;
    const { url, model } = checkpoint;
    const key = JSON.stringify([url, model]);
    // Nothing that describes the pipeline's own model holds for this one.
    const server =
      this.proposed.get(key) ??
      new ModelServer(url, null, {
        ...modelSettings.parse({}),
        name: model ?? undefined,
        api_key: keyFor(url, this.settings),
        timeout: this.settings.timeout,
      });
    this.proposed.set(key, server);
    return server;
  }

  /**
   * Loads a checkpoint on every replica, and probes it there. It fails if it can never serve, and
   * throws on an outage. A second call costs one listing of each replica's models.
   */
  async prepare(checkpoint: Checkpoint, signal: AbortSignal): Promise<Finding> {
    try {
      const work = isTrained(checkpoint) ? this.load(checkpoint) : this.ask(checkpoint, signal);
      return await untilAborted(work, signal);
    } catch (error) {
      if (error instanceof InputError) return { verdict: 'fail', reason: error.message };
      throw error;
    }
  }

  /** Why no replica can load it, whatever their state. */
  whyUnfit({ checkpoint, kind, base_model, base_revision }: CheckpointPublished): string | null {
    if (kind === 'full') {
      return (
        `${checkpoint} holds full weights, which no server loads while it runs. ` +
        'Deploy them, and give their address to `onpolicy propose`'
      );
    }
    const revision = this.main.model?.revision ?? base_revision;
    return revision === base_revision
      ? null
      : `${checkpoint} was trained on ${base_model} (${base_revision.slice(0, 12)}), not on the model given`;
  }

  /** The main server is left to whoever opened it. */
  async close(): Promise<void> {
    const servers = [...this.replicas.map(({ server }) => server), ...this.proposed.values()];
    await Promise.all(servers.filter((each) => each !== this.main).map((each) => each.close()));
  }

  private async load(published: CheckpointPublished): Promise<Finding> {
    const unfit = this.whyUnfit(published);
    if (unfit) throw new InputError(unfit);
    const { checkpoint } = published;
    const holds = this.replicas.map((replica) =>
      replica.hold(published).catch(failAt(replica.server, checkpoint)),
    );
    // One replica's refusal stands, whatever another's outage.
    for (const hold of await Promise.allSettled(holds)) {
      if (hold.status === 'rejected' && hold.reason instanceof InputError) throw hold.reason;
    }
    const probed = await Promise.all(holds);
    const effects = probed.map(({ effect }) => effect);
    const deaf = findDeaf(probed);
    if (deaf >= 0) {
      throw new InputError(
        `${this.replicas[deaf]!.server.url} accepts ${checkpoint} and ignores it: it moves ` +
          `logprobs by ${nats(effects[deaf]!)} there, and by ${nats(Math.max(...effects))} elsewhere`,
      );
    }
    await this.main.describe();
    const [effect, noise] = [Math.min(...effects), Math.max(...probed.map((each) => each.noise))];
    const where = probed.length === 1 ? 'the server' : `all ${probed.length} replicas`;
    const witnessed = probed.some(({ witness }) => witness !== undefined);
    return {
      verdict: 'pass',
      reason:
        `loaded on ${where}; it moves logprobs by ${nats(effect)}, with noise of ${nats(noise)}` +
        (witnessed ? ', and a strong adapter with its tensor names shows plainly' : ''),
      measurements: { replicas: probed.length, effect, noise },
    };
  }

  private async ask(proposed: ModelProposed, signal: AbortSignal): Promise<Finding> {
    const server = this.serverOf(proposed);
    const apis = await checkAnswers(server, proposed.policy, signal).catch(
      failAt(server, proposed.checkpoint),
    );
    return {
      verdict: 'pass',
      reason: `${server.url} answers at ${apis.map((api) => `/v1/${api}`).join(' and ')}`,
      measurements: {
        completions: Number(apis.includes('completions')),
        'chat/completions': Number(apis.includes('chat/completions')),
      },
    };
  }
}

/** Throws an error of the same kind, which says where it arose. */
function failAt({ url }: ModelServer, checkpoint: string): (error: unknown) => never {
  return (error) => {
    const message = `${url} cannot serve ${checkpoint}: ${describeError(error)}`;
    throw error instanceof InputError ? new InputError(message) : new Error(message);
  };
}

import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { turnWithin } from '../access/calls.js';
import type { Policy } from '../config/config.js';
import { withoutSecrets } from '../errors/secrets.js';
import { isObject } from '../events/conform.js';
import type { EventInput } from '../events/input.js';
import { Answer } from '../serving/answer.js';
import type { Fleet } from '../serving/fleet.js';
import type { Started } from '../serving/model-server.js';
import type { Body, Reply } from '../serving/wire.js';
import { Conversations, type Turn } from './conversations.js';
import { hideUnasked } from './disclosure.js';
import { breakOf, episodeOf, recordingsOf, type Exchange, type Recording } from './exchange.js';
import { Failure, failureOf, refusalOf } from './failure.js';
import { freshId } from './ids.js';
import type { Prompter } from './prompting.js';
import { DONE, relay, sse } from './relay.js';
import { fieldsOf, toHeader, type ProxyRequest } from './request.js';
import type { Router } from './router.js';
import { explores } from './sampling.js';
import { removeStamps, stamp } from './stamps.js';
import { Upstream } from './upstream.js';

export interface ProxyParts {
  fleet: Fleet;
  /** Whether no other gateway serves the same clients. */
  alone: boolean;
  router: Router;
  prompter?: Prompter;
  /** Neither waits for the log nor throws. */
  record(recordings: Recording[], signals?: EventInput[]): void;
  /** The base model answers a call, since no server has the adapter that it was routed to. */
  onFallback: (policy: string) => void;
}

/** Answers OpenAI requests from a model server, and records each of them however it ends. */
export class ModelProxy {
  private readonly conversations: Conversations;
  private readonly upstream: Upstream;
  private readonly running = new Map<AbortController, Promise<void>>();

  constructor(private readonly parts: ProxyParts) {
    this.conversations = new Conversations(parts.alone);
    this.upstream = new Upstream(parts.fleet, parts.router, parts.onFallback);
  }

  async forward(request: ProxyRequest, policy: Policy, client: ServerResponse): Promise<void> {
    const call = new AbortController();
    const hangUp = (): void => call.abort('cancelled');
    if (client.destroyed) hangUp();
    client.once('close', hangUp);
    const exchange = this.open(request, policy);
    Object.assign(exchange, this.parts.prompter?.add(request, policy, exchange.turn));
    const work = this.answer(exchange, client, call.signal);
    this.running.set(call, work);
    try {
      await work;
    } finally {
      client.off('close', hangUp);
      this.running.delete(call);
    }
  }

  /** Fails the calls in flight, and resolves once they have been handed to `record`. */
  async stop(): Promise<void> {
    for (const call of this.running.keys()) call.abort(new Failure(503, 'the gateway is stopping'));
    await Promise.allSettled(this.running.values());
  }

  private async answer(
    exchange: Exchange,
    client: ServerResponse,
    signal: AbortSignal,
  ): Promise<void> {
    let started: Started | undefined;
    let last: string;
    try {
      started = await this.upstream.start(exchange, signal);
      last = await this.pass(exchange, started, client, signal);
    } catch (error) {
      exchange.cut = signal.aborted ? (signal.reason as Exchange['cut']) : failureOf(error);
      last = withoutSecrets(JSON.stringify(exchange.cut));
    }
    const endedAt = Date.now();
    try {
      await started?.finish(exchange.answer);
    } finally {
      end(exchange, client, last);
    }
    // In the same turn as the last bytes, so that whatever the client sends next follows it.
    this.record(exchange, endedAt);
  }

  private record(exchange: Exchange, now: number): void {
    const { named, turn } = exchange;
    const signal = breakOf(exchange, now);
    if (signal) this.parts.record([], [signal]);
    else {
      if (named) turn.sequence = ++named.calls;
      this.parts.record(recordingsOf(exchange, now));
    }
  }

  /** Places the call, and records what its messages say of the turn before. */
  private open(request: ProxyRequest, policy: Policy): Exchange {
    const { router } = this.parts;
    const { api, body, caller } = request;
    const at = Date.now();
    let turn: Turn;
    if (api === 'chat/completions') {
      turn = this.conversations.locate(body.messages as Body[], caller);
      removeStamps(body.messages as Body[]);
    } else turn = loneTurn(request);
    turn = turnWithin(caller, turn);
    if (turn.followUp && policy.derive.follow_ups) {
      this.parts.record([], [{ ...turn.followUp, at, ...fieldsOf(caller) }]);
    }

    const named = caller.episode ? router.named(policy, turn, at) : undefined;
    const route = router.route(policy, turn, caller.user, named);
    const explored = !caller.private && explores(policy, turn.conversation, turn.episode);
    const target = router.checkpointOf(policy, route);
    const answer = new Answer();
    return { request, policy, turn, named, route, target, explored, at, sent: body, answer };
  }

  /** Passes on all of the answer but its last part, which it returns. */
  private async pass(
    exchange: Exchange,
    { response, sent }: Started,
    client: ServerResponse,
    signal: AbortSignal,
  ): Promise<string> {
    const { timeoutMs } = this.parts.fleet.main.endpoint;
    const take = (reply: Reply): boolean => {
      this.stampToolCalls(exchange, reply);
      exchange.answer.add(reply);
      return hideUnasked(exchange.request.body, sent, reply);
    };
    const isJson = String(response.headers['content-type']).includes('json');
    if (isJson || !exchange.request.body.stream) {
      const text = await response.body.text();
      const reply: unknown = JSON.parse(text);
      if (!isObject(reply) || !Array.isArray(reply.choices)) throw refusalOf(502, text);
      take(reply);
      return JSON.stringify(reply);
    }
    client.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache',
      'x-accel-buffering': 'no',
      ...headersOf(exchange),
    });
    // As with any string, `flushHeaders` would encode the headers a second time.
    client.write(Buffer.alloc(0));
    const isDone = await relay(response.body, client, take, { signal, timeoutMs });
    if (isDone || exchange.answer.isWhole) return DONE;
    throw new Failure(502, 'the model server ended the stream before the answer was whole');
  }

  private stampToolCalls({ request, turn, route }: Exchange, { choices }: Reply): void {
    if (this.parts.alone || request.caller.episode) return;
    for (const [position, { index = position, message, delta }] of (choices ?? []).entries()) {
      for (const call of (message ?? delta)?.tool_calls ?? []) {
        if (call.id) call.id = stamp(call.id, episodeOf(turn, index), route.checkpoint);
      }
    }
  }
}

/** A text completion has no past. */
function loneTurn({ caller }: ProxyRequest): Turn {
  const episode = caller.episode ?? freshId();
  const conversation = caller.conversation ?? episode;
  return {
    conversation,
    episode,
    sequence: 1,
    hasBegun: false,
    isRepeat: false,
    followUp: null,
    remember: freshId,
  };
}

function headersOf({ turn, route }: Exchange): OutgoingHttpHeaders {
  return {
    'x-onpolicy-conversation': toHeader(turn.conversation),
    'x-onpolicy-episode': toHeader(turn.episode),
    'x-onpolicy-checkpoint': route.checkpoint,
  };
}

function end(exchange: Exchange, client: ServerResponse, last: string): void {
  const { cut } = exchange;
  if (cut === 'cancelled') return;
  if (client.headersSent) return void client.end(sse(last));
  const body = Buffer.from(last);
  client.writeHead(cut?.status ?? 200, {
    'content-type': 'application/json',
    'content-length': body.length,
    ...headersOf(exchange),
    ...(cut?.retryAfter && { 'retry-after': cut.retryAfter }),
  });
  client.end(body);
}

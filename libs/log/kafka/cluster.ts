import { setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { describeError, InputError } from '../../errors/errors.js';
import { pause } from '../../processes/pause.js';
import { Turnstile } from '../../processes/turnstile.js';
import type { Security } from './connection.js';
import { isAnswer, isTransient } from './failures.js';
import { createErrorFromCode } from './kafkajs.js';
import { Pool } from './pool.js';
import { findCoordinator, metadata, type Node, type Request } from './requests.js';
import type { KafkaSettings } from './settings.js';

/** Short enough that a caller of the gateway hears of an outage promptly. */
const DEFAULT_PATIENCE_MS = 4000;
const ANSWER_TIMEOUT_MS = 15_000;
const [FIRST_RETRY_MS, LONGEST_RETRY_MS] = [2, 500];
const STALL_MS = 5000;
const LEADER_NOT_AVAILABLE = 5;

/** Callers may make any number of these at once, so they take turns. Writes and heartbeats never do. */
const QUERIES = ['Fetch', 'ListOffsets', 'OffsetFetch'];
const CONCURRENT_QUERIES = 16;

export interface TopicPartition {
  /** As Kafka names it, with the prefix. */
  topic: string;
  partition: number;
}

/** A partition's leader, a coordinator, a known broker, or any broker. */
export type Destination =
  TopicPartition | { groupId: string } | { transactionalId: string } | Node | 'any';

/** When to stop retrying: after `withinMs`, which may be infinite, or on `signal`. */
export interface Patience {
  withinMs?: number;
  signal?: AbortSignal;
}

/** Keeps trying for as long as the signal allows. */
export const until = (signal: AbortSignal): Patience => ({ withinMs: Infinity, signal });

/** One try, in which nothing is retried. */
export interface Attempt {
  locate(destination: Destination): Promise<Node>;
  send<R>(destination: Destination, request: Request<R>): Promise<R>;
}

/** Takes requests to the right broker, and retries them through elections and restarts. */
export class Cluster {
  private readonly pool: Pool;
  private readonly seeds: Node[];
  /** The brokers to ask for the way. The first is asked until it fails. */
  private guides: Node[];
  private readonly routes = new Map<string, Node>();
  private readonly queries = new Turnstile(CONCURRENT_QUERIES);
  private readonly closing = new AbortController();
  private stallReportedAt = -Infinity;
  readonly closed: AbortSignal = this.closing.signal;

  /** `onStall` hears, now and then, why a request that is retried without end keeps failing. */
  constructor(
    settings: KafkaSettings,
    private readonly onStall?: (error: unknown) => void,
  ) {
    setMaxListeners(0, this.closed);
    this.pool = new Pool({ tls: tlsOptions(settings.tls), sasl: settings.sasl });
    this.seeds = settings.brokers.map((address) => {
      const [host, port] = address.split(':');
      return { host: host!, port: Number(port) };
    });
    this.guides = [...this.seeds];
  }

  /** The request must be safe to repeat. */
  send<R>(destination: Destination, request: Request<R>, patience?: Patience): Promise<R> {
    return this.retry((attempt) => attempt.send(destination, request), patience);
  }

  async retry<R>(run: (attempt: Attempt) => Promise<R>, patience: Patience = {}): Promise<R> {
    const { withinMs = DEFAULT_PATIENCE_MS, signal } = patience;
    const began = performance.now();
    const deadline = began + withinMs;
    const attempt = this.attempt(deadline, signal);
    for (let retryMs = FIRST_RETRY_MS; ; retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS)) {
      try {
        return await run(attempt);
      } catch (error) {
        signal?.throwIfAborted();
        if (!isTransient(error)) throw error;
        if (!isAnswer(error, 'CONCURRENT_TRANSACTIONS')) this.routes.clear();
        // A last try that is too short to be answered would only hide the real cause.
        if (performance.now() + 2 * retryMs > deadline) throw error;
        if (performance.now() - Math.max(began, this.stallReportedAt) > STALL_MS) {
          this.stallReportedAt = performance.now();
          this.onStall?.(error);
        }
        await pause(retryMs, signal ?? this.closed);
      }
    }
  }

  close(): void {
    this.closing.abort(new Error('the log was closed'));
    this.pool.close();
  }

  private attempt(deadline: number, signal?: AbortSignal): Attempt {
    const deliver = async <R>(node: Node, request: Request<R>): Promise<R> => {
      const longest = ANSWER_TIMEOUT_MS + (request.holdMs ?? 0);
      const timeoutMs = Math.max(1, Math.min(longest, deadline - performance.now()));
      this.closed.throwIfAborted();
      try {
        return await this.pool.send(node, request, timeoutMs, signal);
      } catch (error) {
        if (node === this.guides[0]) this.guides.push(this.guides.shift()!);
        throw error;
      }
    };
    const attempt: Attempt = {
      locate: (destination) => this.locate(destination, attempt),
      send: async (destination, request) => {
        const node = await attempt.locate(destination);
        return QUERIES.includes(request.request.apiName) && !request.holdMs
          ? this.queries.run(() => deliver(node, request))
          : deliver(node, request);
      },
    };
    return attempt;
  }

  private async locate(destination: Destination, attempt: Attempt): Promise<Node> {
    if (destination === 'any') return this.guides[0]!;
    if ('host' in destination) return destination;
    const route = routeOf(destination);
    if (!this.routes.has(route)) {
      if ('topic' in destination) await this.findLeaders(destination.topic, attempt);
      else this.routes.set(route, await coordinatorOf(destination, attempt));
    }
    const node = this.routes.get(route);
    if (!node) throw createErrorFromCode(LEADER_NOT_AVAILABLE);
    return node;
  }

  private async findLeaders(topic: string, attempt: Attempt): Promise<void> {
    const request = metadata({ topics: [topic], allowAutoTopicCreation: false });
    const { brokers, topicMetadata } = await attempt.send('any', request);
    this.guides = [this.guides[0]!, ...brokers, ...this.seeds];
    const { topicErrorCode, partitionMetadata } = topicMetadata[0]!;
    if (topicErrorCode !== 0) throw createErrorFromCode(topicErrorCode);
    for (const { partitionId: partition, leader } of partitionMetadata) {
      const node = brokers.find(({ nodeId }) => nodeId === leader);
      if (node) this.routes.set(routeOf({ topic, partition }), node);
    }
  }
}

function routeOf(destination: Exclude<Destination, Node | 'any'>): string {
  if ('topic' in destination) return `${destination.topic}/${destination.partition}`;
  return 'groupId' in destination
    ? `group ${destination.groupId}`
    : `transaction ${destination.transactionalId}`;
}

async function coordinatorOf(
  of: { groupId: string } | { transactionalId: string },
  attempt: Attempt,
): Promise<Node> {
  const [groupId, coordinatorType] = 'groupId' in of ? [of.groupId, 0] : [of.transactionalId, 1];
  return (await attempt.send('any', findCoordinator({ groupId, coordinatorType }))).coordinator;
}

function tlsOptions(tls: KafkaSettings['tls']): Security['tls'] {
  if (typeof tls !== 'object') return tls ? {} : undefined;
  const read = (name: keyof typeof tls): Buffer | undefined => {
    try {
      return tls[name] === undefined ? undefined : readFileSync(tls[name]);
    } catch (error) {
      throw new InputError(`log.kafka.tls.${name} cannot be read: ${describeError(error)}`);
    }
  };
  return { ca: read('ca'), cert: read('cert'), key: read('key') };
}

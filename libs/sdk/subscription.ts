import type { Report } from './errors.js';
import type { Call, Gateway } from './gateway.js';
import { retrying } from './retry.js';

export interface SubscriptionOptions {
  /** Default: every policy. */
  policy?: string | undefined;
  /** Where an earlier subscription with the same `policy` stopped. */
  cursor?: string | null | undefined;
  /** Where to begin without a cursor. Default: `start`, the oldest record held. */
  from?: 'start' | 'end' | undefined;
  /** False ends the iteration once it has caught up. Default: it waits for more. */
  follow?: boolean | undefined;
  /** The most records in a page. */
  limit?: number | undefined;
  /** Ends the iteration, without an error. */
  signal?: AbortSignal | undefined;
}

export interface RewardOptions extends SubscriptionOptions {
  /** Adds each episode's `inferences`, with their tokens and logprobs. */
  include?: 'tokens' | undefined;
}

export interface Page<R> {
  records: R[];
  /** Stands after the records. */
  cursor: string;
  /** False when the page reached the stream's present end. */
  more: boolean;
}

/** What a client lends to whatever reads from the gateway. */
export interface Connection {
  gateway: Gateway;
  report: Report;
  closed: AbortSignal;
}

type Stream = 'rewards' | 'checkpoints';

const WAIT_MS = 25_000;

/** One request. Without a cursor it does not wait, so that a retry cannot move `from: 'end'`. */
export function readPage<R>(
  gateway: Gateway,
  stream: Stream,
  options: RewardOptions & Pick<Call, 'background'>,
): Promise<Page<R>> {
  const { policy, cursor, from, follow = true, limit, include, signal, background } = options;
  const waitMs = follow && cursor ? WAIT_MS : 0;
  const query = new URLSearchParams({ wait: String(waitMs / 1000) });
  for (const [name, value] of Object.entries({ policy, cursor, from, limit, include })) {
    if (value != null) query.set(name, String(value));
  }
  return gateway.call<Page<R>>(
    { path: `/v1/${stream}?${query.toString()}`, waitMs, signal, background },
    (page) => Array.isArray(page.records) && typeof page.cursor === 'string',
  );
}

/**
 * A stream's records, in order within a conversation or policy. It waits out an outage, and throws
 * an `OnpolicyError` for what waiting cannot mend, such as an unknown policy or an expired cursor.
 */
export class Subscription<R> implements AsyncIterable<R> {
  private position: string | undefined;

  constructor(
    private readonly stream: Stream,
    private readonly options: RewardOptions,
    private readonly connection: Connection,
  ) {
    this.position = options.cursor ?? undefined;
  }

  /**
   * Resuming here misses nothing after the record last given. It moves with a page's last record,
   * so the earlier records of a page that was left halfway come again.
   */
  get cursor(): string | undefined {
    return this.position;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<R, void, undefined> {
    for await (const { records, cursor } of this.read()) {
      for (const [index, record] of records.entries()) {
        if (this.options.signal?.aborted || this.connection.closed.aborted) return;
        if (index === records.length - 1) this.position = cursor;
        yield record;
      }
      this.position = cursor;
    }
  }

  /** Whole pages, empty ones too. Store each with its cursor, and no record comes twice. */
  async *pages(): AsyncGenerator<Page<R>, void, undefined> {
    for await (const page of this.read()) {
      this.position = page.cursor;
      yield page;
    }
  }

  private async *read(): AsyncGenerator<Page<R>, void, undefined> {
    const { stream, options } = this;
    const { gateway, report, closed } = this.connection;
    const signal = options.signal ? AbortSignal.any([options.signal, closed]) : closed;
    for (;;) {
      const page = await retrying(
        () => readPage<R>(gateway, stream, { ...options, cursor: this.position, signal }),
        { signal, report },
      );
      if (!page) return;
      yield page;
      if (options.follow === false && !page.more) return;
    }
  }
}

import type { Adapter } from '../adapter.js';
import { machineMemory } from '../fit.js';
import { packByLength } from '../packing.js';
import { emptyCache, type Cache, type Decoder } from './decoder.js';

/** Sequences that hold a cache at once. The others wait in order of arrival. */
const MAX_RUNNING = 64;
/** Tokens in one run of the model, padding included. A longer prompt is read in pieces. */
const RUN_TOKENS = 512;
/** Cached tokens, padding included, that one run copies in. */
const RUN_CACHED_TOKENS = 8192;
/** A cache grows by this many tokens at a time. */
const BLOCK_TOKENS = 64;
/** The share of memory that the caches may take. */
const CACHE_SHARE = 1 / 8;

export interface Generation {
  readonly adapter: Adapter;
  readonly prompt: readonly number[];
  readonly maxTokens: number;
  /** Takes the next token's logits. Gives the token to go on with, or undefined to end. */
  readonly next: (logits: Float32Array) => number | undefined;
  readonly signal?: AbortSignal;
}

interface Sequence extends Generation {
  /** The prompt, then what has been drawn. The cache holds the first of them. */
  readonly tokens: number[];
  cache: Cache;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/**
 * Continuous batching. Each round advances every running sequence once, and new ones join between
 * rounds, so a long answer holds up no short one. With no work, nothing runs.
 */
export class Scheduler {
  /** In order of arrival. */
  private readonly sequences = new Set<Sequence>();
  private isBusy = false;

  /** The caches together take at most `cacheBytes`, unless one alone needs more. */
  constructor(
    private readonly decoder: Decoder,
    private readonly cacheBytes = CACHE_SHARE * machineMemory(),
  ) {}

  /** Resolves once `generation.next` has ended it. */
  generate(generation: Generation): Promise<void> {
    return new Promise((resolve, reject) => {
      const tokens = [...generation.prompt];
      this.sequences.add({ ...generation, tokens, cache: emptyCache(), resolve, reject });
      if (this.isBusy) return;
      this.isBusy = true;
      // Requests that arrive in the same turn of the event loop share the first round.
      setImmediate(() => void this.work());
    });
  }

  private async work(): Promise<void> {
    while (this.sequences.size > 0) {
      for (const sequence of this.sequences) {
        if (sequence.signal?.aborted) this.fail(sequence, sequence.signal.reason);
      }
      for (const group of planRound(this.admit())) await this.advance(group);
    }
    this.isBusy = false;
  }

  /**
   * The oldest sequences that fit. One that the growth of older ones has pushed out loses its
   * cache, and reads its tokens again once one of them has ended.
   */
  private admit(): Sequence[] {
    const running: Sequence[] = [];
    let bytes = 0;
    for (const sequence of this.sequences) {
      bytes += capacityOf(sequence) * this.decoder.tokenBytes;
      const fits = running.length < MAX_RUNNING && bytes <= this.cacheBytes;
      if (fits || running.length === 0) running.push(sequence);
      else if (sequence.cache.capacity > 0) sequence.cache = emptyCache();
    }
    return running;
  }

  private async advance(group: readonly Sequence[]): Promise<void> {
    try {
      for (const sequence of group) this.decoder.reserve(sequence.cache, capacityOf(sequence));
      const readings = group.map(({ cache, tokens }) => ({
        cache,
        tokens: tokens.slice(cache.length, cache.length + RUN_TOKENS),
      }));
      const logits = await this.decoder.read(readings, group[0]!.adapter);
      for (const [row, sequence] of group.entries()) this.continue(sequence, logits[row]!);
    } catch (error) {
      for (const sequence of group) this.fail(sequence, error);
    }
  }

  private continue(sequence: Sequence, logits: Float32Array): void {
    if (unread(sequence) > 0) return;
    const token = sequence.next(logits);
    if (token === undefined) {
      this.sequences.delete(sequence);
      sequence.resolve();
    } else {
      sequence.tokens.push(token);
    }
  }

  private fail(sequence: Sequence, error: unknown): void {
    this.sequences.delete(sequence);
    sequence.reject(error);
  }
}

function unread({ tokens, cache }: Sequence): number {
  return tokens.length - cache.length;
}

function capacityOf({ tokens, prompt, maxTokens }: Sequence): number {
  const blocks = Math.ceil(tokens.length / BLOCK_TOKENS);
  return Math.min(blocks * BLOCK_TOKENS, prompt.length + maxTokens);
}

/** A run takes one adapter. Prompts run apart from single tokens, which they would pad. */
function planRound(sequences: readonly Sequence[]): Sequence[][] {
  const lengthOf = ({ tokens }: Sequence): number => tokens.length;
  const adapters = new Set(sequences.map(({ adapter }) => adapter));
  return [...adapters].flatMap((adapter) => {
    const own = sequences.filter((sequence) => sequence.adapter === adapter);
    const answering = own.filter((sequence) => unread(sequence) === 1);
    const reading = own.filter((sequence) => unread(sequence) > 1);
    return [
      ...packByLength(answering, lengthOf, RUN_CACHED_TOKENS),
      ...packByLength(reading, lengthOf, RUN_TOKENS),
    ];
  });
}

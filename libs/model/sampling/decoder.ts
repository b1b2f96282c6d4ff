import type { Adapter } from '../adapter.js';
import type { ModelConfig } from '../config.js';
import { llamaFeeds } from '../feeds.js';
import type { Compute, Program } from '../graph/compute.js';
import { input, type Feeds, type Graph, type Node } from '../graph/nodes.js';
import { compile } from '../graph/runtime.js';
import { llama } from '../llama.js';
import type { Model } from '../model.js';
import { zeros, type Tensor } from '../tensor.js';

/** Later than any token, so attention hides it. */
const PADDING_POSITION = 1e9;

/** The keys and values of the tokens that one sequence has read. It belongs to one adapter. */
export interface Cache {
  length: number;
  capacity: number;
  /** Each layer's keys, then its values: [capacity, keyValueHeads × headSize]. */
  parts: readonly Float32Array[];
}

export function emptyCache(): Cache {
  return { length: 0, capacity: 0, parts: [] };
}

export interface Reading {
  readonly cache: Cache;
  /** The tokens that follow those in the cache. */
  readonly tokens: readonly number[];
}

/** Runs the model over many sequences at once, each continuing from its own cache. */
export class Decoder {
  private readonly width: number;

  private constructor(
    private readonly config: ModelConfig,
    private readonly program: Program,
  ) {
    this.width = config.keyValueHeads * config.headSize;
  }

  static async load({ config, weights }: Model, compute?: Compute): Promise<Decoder> {
    return new Decoder(config, await compile(samplingGraph(config), weights, compute));
  }

  get device(): Program['device'] {
    return this.program.device;
  }

  /** What one token takes in a cache. */
  get tokenBytes(): number {
    return 2 * this.config.layers * this.width * Float32Array.BYTES_PER_ELEMENT;
  }

  /** Makes room in a cache for `capacity` tokens in all. */
  reserve(cache: Cache, capacity: number): void {
    if (capacity <= cache.capacity) return;
    cache.parts = Array.from({ length: 2 * this.config.layers }, (_, index) => {
      const part = new Float32Array(capacity * this.width);
      part.set(cache.parts[index] ?? []);
      return part;
    });
    cache.capacity = capacity;
  }

  /** Extends each cache, which must have room, and gives the logits of the token that follows. */
  async read(readings: readonly Reading[], adapter: Adapter): Promise<Float32Array[]> {
    const { feeds, length } = llamaFeeds(
      readings.map(({ cache, tokens }) => ({
        tokens,
        start: cache.length,
        picks: [tokens.length - 1],
      })),
      adapter,
    );
    const past = this.pastFeeds(readings.map(({ cache }) => cache));
    const outputs = await this.program.run({ ...feeds, ...past });

    const { vocabularySize } = this.config;
    return readings.map(({ cache, tokens }, row) => {
      const start = row * length * this.width;
      for (const [index, part] of cache.parts.entries()) {
        const { data } = outputs[`present.${index}`]!;
        part.set(
          data.subarray(start, start + tokens.length * this.width),
          cache.length * this.width,
        );
      }
      cache.length += tokens.length;
      return outputs.logits!.data.subarray(row * vocabularySize, (row + 1) * vocabularySize);
    });
  }

  private pastFeeds(caches: readonly Cache[]): Feeds {
    const length = Math.max(...caches.map((cache) => cache.length));
    const positions = zeros([caches.length, length]);
    positions.data.fill(PADDING_POSITION);
    for (const [row, cache] of caches.entries()) {
      for (let at = 0; at < cache.length; at++) positions.data[row * length + at] = at;
    }

    const feeds: Record<string, Tensor> = { past_positions: positions };
    for (let index = 0; index < 2 * this.config.layers; index++) {
      const past = zeros([caches.length, length, this.width]);
      for (const [row, cache] of caches.entries()) {
        const filled = cache.parts[index]!.subarray(0, cache.length * this.width);
        past.data.set(filled, row * length * this.width);
      }
      feeds[`past.${index}`] = past;
    }
    return feeds;
  }
}

function samplingGraph(config: ModelConfig): Graph {
  const { logits, layers } = llama(config, {
    positions: input('past_positions'),
    layers: Array.from({ length: config.layers }, (_, layer) => ({
      keys: input(`past.${2 * layer}`),
      values: input(`past.${2 * layer + 1}`),
    })),
  });
  const graph: Record<string, Node> = { logits };
  for (const [index, part] of layers.flatMap(({ keys, values }) => [keys, values]).entries()) {
    graph[`present.${index}`] = part;
  }
  return graph;
}

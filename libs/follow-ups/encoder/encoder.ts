import { withDeadline } from '../../processes/deadline.js';
import { Turnstile } from '../../processes/turnstile.js';
import { Worker } from '../../processes/worker.js';
import { headAndTail } from '../features.js';
import type { EncoderMethods } from './worker.js';

const BATCH_SIZE = 64;
const BATCH_MS = 30_000;
const LOAD_MS = 30 * 60_000;

/** One life of the encoder's process. A batch that fails or hangs ends it. */
export class Encoder {
  readonly worker = new Worker<EncoderMethods>('encoder', 'libs/follow-ups/encoder/worker.js');
  /** Callers take turns, so that a batch's deadline counts no time in a queue. */
  private readonly turns = new Turnstile(1);

  /** Downloads what the cache lacks. */
  async load(warn: (message: string) => void): Promise<void> {
    const loading = this.worker.call('load', undefined);
    const { uncached } = await withDeadline(loading, LOAD_MS, "the encoder's download");
    if (uncached) warn(`the encoder will be downloaded again at the next start: ${uncached}`);
  }

  async embed(texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
    const read = texts.map(headAndTail);
    // Neighbours in length are likely to run together.
    const distinct = [...new Set(read)].sort((a, b) => a.length - b.length);
    const embeddings = new Map<string, Float32Array>();
    for (let from = 0; from < distinct.length; from += BATCH_SIZE) {
      signal?.throwIfAborted();
      const batch = distinct.slice(from, from + BATCH_SIZE);
      const answer = await this.turns.run(() => this.run(batch));
      answer.forEach((embedding, at) => embeddings.set(batch[at]!, embedding));
    }
    return read.map((text) => embeddings.get(text)!);
  }

  stop(): Promise<void> {
    return this.worker.stop();
  }

  private async run(batch: string[]): Promise<Float32Array[]> {
    try {
      return await withDeadline(this.worker.call('embed', batch), BATCH_MS, 'the encoder');
    } catch (error) {
      await this.stop();
      throw error;
    }
  }
}

import type { Logger } from 'pino';
import { describeError } from '../../errors/errors.js';
import { pause } from '../../processes/pause.js';
import { Encoder } from './encoder.js';

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 10 * 60_000;

/**
 * Keeps an encoder running from the first call on. Calls wait for its first start, up to `waitMs`
 * in all. After that a call fails at once while it is down, and it is restarted in the background.
 */
export class EncoderSupervisor {
  private readonly closing = new AbortController();
  /** Aborts once there is no more reason to wait. */
  private readonly waiting = new AbortController();
  private running?: Promise<void>;
  private encoder?: Encoder;
  /** Why the encoder cannot answer, or null when it can. */
  private fault: string | null = 'the encoder is still downloading or loading';
  private waitUntil = 0;

  constructor(
    private readonly waitMs: number,
    private readonly logger: Logger,
  ) {}

  async embed(texts: string[], signal: AbortSignal = this.closing.signal): Promise<Float32Array[]> {
    if (!this.running) {
      this.waitUntil = performance.now() + this.waitMs;
      this.running = this.keepRunning();
    }
    const leftMs = this.waitUntil - performance.now();
    if (leftMs > 0) await pause(leftMs, AbortSignal.any([this.waiting.signal, signal]));
    if (this.fault !== null) throw new Error(this.fault);
    return this.encoder!.embed(texts, signal);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.encoder?.stop();
    await this.running;
  }

  private async keepRunning(): Promise<void> {
    let retryMs = FIRST_RETRY_MS;
    while (!this.closing.signal.aborted) {
      const began = performance.now();
      this.fault = await this.runOnce().catch(describeError);
      this.waiting.abort();
      await this.encoder?.stop();
      if (performance.now() - began > LONGEST_RETRY_MS) retryMs = FIRST_RETRY_MS;
      await pause(retryMs, this.closing.signal);
      retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
    }
  }

  /** Resolves with how the process ended. */
  private async runOnce(): Promise<string> {
    const encoder = (this.encoder = new Encoder());
    await encoder.load((message) => this.logger.warn(message));
    this.fault = null;
    this.waiting.abort();
    this.logger.info({ pid: encoder.worker.pid }, 'the follow-up encoder is ready');
    return encoder.worker.exited;
  }
}

import { setMaxListeners } from 'node:events';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { describeError } from '../../libs/errors/errors.js';
import { pause } from '../../libs/processes/pause.js';
import { labelOf } from '../../libs/scopes/names.js';
import { Metrics } from './metrics.js';
import { LOGGER } from './tokens.js';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

/** Runs the services' background work, and waits for it when the application stops. */
@Injectable()
export class Jobs implements OnModuleDestroy {
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>[] = [];

  constructor(
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly metrics: Metrics,
  ) {
    setMaxListeners(0, this.stopping.signal);
  }

  /** Aborts when the application stops. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** Calls `step` again and again until the stop. A failure is logged, and followed by a wait. */
  repeat(job: string, step: (signal: AbortSignal) => Promise<void>): void {
    this.running.push(this.loop(job, step, this.stopping.signal));
  }

  async onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.running);
  }

  /** As `repeat`, but until `signal` aborts, and for the caller to await. */
  async loop(
    job: string,
    step: (signal: AbortSignal) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    const isStopping = (): boolean => signal.aborted;
    let retryMs = FIRST_RETRY_MS;
    while (!isStopping()) {
      const began = performance.now();
      try {
        await step(signal);
        retryMs = FIRST_RETRY_MS;
      } catch (error) {
        if (isStopping()) return;
        if (performance.now() - began > LONGEST_RETRY_MS) retryMs = FIRST_RETRY_MS;
        this.metrics.jobFailures.inc({ task: labelOf(job) });
        this.logger.error({ job, retry_ms: retryMs }, describeError(error));
        await pause(retryMs, signal);
        retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
      }
    }
  }
}

import { pause } from '../processes/pause.js';
import { Turnstile } from '../processes/turnstile.js';
import type { FollowUp } from '../records/types.js';
import { chat, ChatFailure } from './chat.js';
import { promptFor, readVerdict } from './prompt.js';
import type { JudgeSettings } from './settings.js';

/** Why a follow-up got no verdict. */
export const OMISSIONS = ['unparseable', 'failed', 'expired'] as const;
export type Omission = (typeof OMISSIONS)[number];

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 300_000;

/** How often one follow-up may fail while others are answered. */
const MOST_STRIKES = 5;

export interface JudgeOptions {
  settings: JudgeSettings;
  now: () => number;
  onFailure: (failure: ChatFailure, retryMs: number) => void;
}

/**
 * Asks the model, at most `concurrency` times at once. A failed request keeps its place while it
 * backs off, so an outage slows all asking, and then queues again, so it holds up no other for long.
 */
export class Judge {
  private readonly requests: Turnstile;
  private answers = 0;
  private failuresInARow = 0;

  constructor(private readonly options: JudgeOptions) {
    this.requests = new Turnstile(options.settings.concurrency);
  }

  /** The probability that the follow-up is dissatisfied. Throws only once `signal` has aborted. */
  async assess(
    followUp: FollowUp,
    arrivedAt: number,
    signal: AbortSignal,
  ): Promise<number | Omission> {
    const { settings, now } = this.options;
    // An outage is waited out. Only failures among others' answers are this follow-up's own fault.
    for (let strikes = 0, answersSeen = this.answers; strikes < MOST_STRIKES;) {
      const result = await this.requests.run(async () => {
        signal.throwIfAborted();
        return now() - arrivedAt > settings.give_up_after ? 'expired' : this.ask(followUp, signal);
      });
      if (!(result instanceof ChatFailure)) return result;
      if (this.answers > answersSeen && result.status !== 429) strikes++;
      answersSeen = this.answers;
    }
    return 'failed';
  }

  private async ask(
    followUp: FollowUp,
    signal: AbortSignal,
  ): Promise<number | 'unparseable' | ChatFailure> {
    const { settings, onFailure } = this.options;
    try {
      const answer = await chat(settings, promptFor(followUp), signal);
      this.answers++;
      this.failuresInARow = 0;
      return readVerdict(answer) ?? 'unparseable';
    } catch (failure) {
      signal.throwIfAborted();
      if (!(failure instanceof ChatFailure)) throw failure;
      const rounds = Math.floor(this.failuresInARow++ / settings.concurrency);
      const backoffMs = Math.min(FIRST_RETRY_MS * 2 ** rounds, LONGEST_RETRY_MS);
      const retryMs = Math.max(
        Math.round(backoffMs * (1 - Math.random() / 4)),
        Math.min(failure.retryAfterMs, LONGEST_RETRY_AFTER_MS),
      );
      onFailure(failure, retryMs);
      await pause(retryMs, signal);
      return failure;
    }
  }
}

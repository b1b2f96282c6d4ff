import type { Adapter } from '../adapter.js';
import type { CompletionRequest, Engine, Step } from './engine.js';

export interface ChoicesRequest extends CompletionRequest {
  /** How many answers to draw. As in vLLM, each takes the seed plus its index. */
  readonly choices: number;
  /** Whether steps are handed over as they come, or all at the end. */
  readonly isStreamed: boolean;
}

export interface ChoiceStep extends Step {
  readonly index: number;
}

/** The answers to one request. They run at the model's pace, and their steps wait to be taken. */
export class Choices {
  readonly promptTokens: readonly number[];
  private readonly controller = new AbortController();
  private readonly steps: ChoiceStep[] = [];
  private readonly ended: Promise<unknown>;
  private wake?: () => void;

  constructor(
    engine: Engine,
    private readonly request: ChoicesRequest,
    adapter?: Adapter,
  ) {
    const prompt = (this.promptTokens = engine.promptOf(request));
    const answers = Array.from({ length: request.choices }, (_, index) => {
      const onStep = (step: Step): void => {
        this.steps.push({ ...step, index });
        this.wake?.();
      };
      const one = { ...request, prompt, seed: request.seed + index };
      return engine.generate(one, onStep, adapter, this.controller.signal);
    });
    this.ended = Promise.all(answers);
    // One failure ends the others, and `take` reports it.
    this.ended.catch(() => this.cancel());
  }

  /** The steps since the last call, once there are any. It is empty after the last of them. */
  async take(): Promise<ChoiceStep[]> {
    if (!this.request.isStreamed) {
      await this.ended;
    } else if (this.steps.length === 0) {
      await Promise.race([this.ended, new Promise<void>((resolve) => (this.wake = resolve))]);
    }
    return this.steps.splice(0);
  }

  cancel(): void {
    this.controller.abort();
  }
}

import { InputError } from '../../errors/errors.js';
import { emptyAdapter, type Adapter } from '../adapter.js';
import type { ModelConfig } from '../config.js';
import type { Compute, Program } from '../graph/compute.js';
import { openModel } from '../model.js';
import { seededRandom } from '../random.js';
import { loadTokenizer, type Chat, type Tokenizer } from '../tokenizer.js';
import { AnswerText } from './answer-text.js';
import { Decoder } from './decoder.js';
import { draw, type Choice, type Sampling } from './draw.js';
import { Scheduler } from './scheduler.js';

export interface CompletionRequest {
  readonly prompt: string | readonly number[] | Chat;
  /** Null takes the rest of the context. */
  readonly maxTokens: number | null;
  readonly sampling: Sampling;
  readonly seed: number;
  readonly stop: readonly string[];
  /** How many of the likeliest tokens to list beside each one drawn. */
  readonly topCount: number;
  /** Some tokenizers count the tags of a tool call as special. */
  readonly spellsSpecialTokens?: boolean;
}

export interface SpelledChoice extends Choice {
  readonly text: string;
}

export interface SpelledDraw extends SpelledChoice {
  readonly top: readonly SpelledChoice[];
}

export interface Ending {
  readonly finishReason: 'stop' | 'length';
  /** The stop string that ended it, if one did. */
  readonly stopString: string | null;
}

export interface Step {
  readonly drawn: SpelledDraw;
  /** The text that became final with this token, which may be more or less than its own. */
  readonly text: string;
  /** On an answer's last step. */
  readonly ending: Ending | null;
}

/** Completes prompts with one base model and any adapter of it. */
export class Engine {
  private readonly base: Adapter;
  private readonly scheduler: Scheduler;

  private constructor(
    private readonly config: ModelConfig,
    private readonly tokenizer: Tokenizer,
    private readonly decoder: Decoder,
  ) {
    this.scheduler = new Scheduler(decoder);
    this.base = emptyAdapter(config);
  }

  static async load(modelDir: string, compute?: Compute): Promise<Engine> {
    const model = await openModel(modelDir);
    const tokenizer = await loadTokenizer(modelDir);
    return new Engine(model.config, tokenizer, await Decoder.load(model, compute));
  }

  get device(): Program['device'] {
    return this.decoder.device;
  }

  /** The prompt's tokens. Throws an `InputError` if the model cannot complete them. */
  promptOf(request: CompletionRequest): readonly number[] {
    const prompt = this.encode(request.prompt);
    this.check(prompt, request.maxTokens ?? 1);
    return prompt;
  }

  /** Draws one answer to a prompt that `promptOf` gave, and reports each token as it comes. */
  generate(
    request: CompletionRequest & { readonly prompt: readonly number[] },
    onStep: (step: Step) => void,
    adapter: Adapter = this.base,
    signal?: AbortSignal,
  ): Promise<void> {
    const { prompt, sampling, topCount, spellsSpecialTokens } = request;
    const maxTokens = request.maxTokens ?? this.config.contextLength - prompt.length;
    const random = seededRandom('draw', request.seed);
    const decode = (tokens: readonly number[]): string =>
      this.tokenizer.decode(tokens, spellsSpecialTokens);
    const answer = new AnswerText(decode, prompt, request.stop);
    let count = 0;

    const next = (logits: Float32Array): number | undefined => {
      const { top, ...choice } = draw(logits, sampling, topCount, random);
      const drawn = { ...this.spell(choice), top: top.map((other) => this.spell(other)) };
      const isEndToken = this.config.endTokens.includes(drawn.token);
      const text = isEndToken ? '' : answer.push(drawn.token);
      const { stopString } = answer;
      const hasStopped = isEndToken || stopString !== null;
      if (!hasStopped && ++count < maxTokens) {
        onStep({ drawn, text, ending: null });
        return drawn.token;
      }
      const finishReason = hasStopped ? 'stop' : 'length';
      onStep({ drawn, text: text + answer.rest(), ending: { finishReason, stopString } });
      return undefined;
    };
    return this.scheduler.generate({ adapter, prompt, maxTokens, next, signal });
  }

  private encode(prompt: CompletionRequest['prompt']): readonly number[] {
    if (typeof prompt === 'string') return this.tokenizer.encode(prompt);
    return 'messages' in prompt ? this.tokenizer.encodeChat(prompt) : prompt;
  }

  private check(prompt: readonly number[], maxTokens: number): void {
    const { contextLength, vocabularySize } = this.config;
    if (prompt.length === 0) throw new InputError('the prompt is empty');
    if (prompt.length + maxTokens > contextLength) {
      throw new InputError(
        `the model's context is ${contextLength} tokens, but the prompt has ${prompt.length} ` +
          `and max_tokens is ${maxTokens}; shorten one of them`,
      );
    }
    const unknown = prompt.find((token) => token < 0 || token >= vocabularySize);
    if (unknown !== undefined) {
      throw new InputError(`token ${unknown} is outside the vocabulary of ${vocabularySize}`);
    }
  }

  private spell({ token, logprob }: Choice): SpelledChoice {
    return { token, logprob, text: this.tokenizer.spell(token) };
  }
}

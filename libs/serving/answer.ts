import { sum } from '../stats/sum.js';
import type { Choice, Reply, ReplyMessage, WireToolCall } from './wire.js';

export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
}

/** One choice of an answer, as far as it has come. */
export interface Drawn {
  index: number;
  text: string;
  /** Where the server gives it apart from the text. */
  reasoning?: string;
  toolCalls: Map<number, ToolCall>;
  finishReason: string | null;
  promptTokens: number[] | null;
  tokens: number[];
  /** NaN where the server gave none. */
  logprobs: number[];
  /** The `usage` that came with its end, or next after it. */
  usage: Reply['usage'];
  /** How many tokens the server had drawn by its last chunk, if it says. */
  count?: number;
  /** Whether a listed token's text goes beyond ASCII. */
  isWide?: boolean;
}

export function nothingDrawn(index: number): Drawn {
  return {
    index,
    text: '',
    toolCalls: new Map(),
    finishReason: null,
    promptTokens: null,
    tokens: [],
    logprobs: [],
    usage: null,
  };
}

/** vLLM's stand-in for a logprob that it does not have. */
const UNKNOWN_LOGPROB = -9999;

/** Puts an answer together, from one reply or from a stream's chunks, in any dialect. */
export class Answer {
  private readonly drawn = new Map<number, Drawn>();
  private lastEnded: Drawn | undefined;
  private promptTokens: number[] | null = null;
  private completionCount: number | undefined;

  add(reply: Reply): void {
    const choices = (reply.choices ?? []).map((choice, at) => this.addChoice(choice, at));
    if (choices.length === 1) choices[0]!.count = reply.timings?.predicted_n;
    this.lastEnded = choices.find(({ finishReason }) => finishReason) ?? this.lastEnded;
    this.promptTokens ??= reply.prompt_token_ids ?? reply.sglext?.input_ids ?? null;
    reply.sglext?.output_ids?.forEach((tokens, index) => (this.at(index).tokens = tokens));
    if (reply.usage) {
      this.completionCount = reply.usage.completion_tokens;
      if (this.lastEnded) this.lastEnded.usage ??= reply.usage;
    }
  }

  get choices(): Drawn[] {
    const choices = [...this.drawn.values()].sort((a, b) => a.index - b.index);
    for (const choice of choices) choice.promptTokens ??= this.promptTokens;
    return choices;
  }

  /** Whether the model has said nothing, not even that it is done. */
  get isEmpty(): boolean {
    return this.choices.every(
      ({ text, toolCalls, tokens, logprobs, finishReason }) =>
        !finishReason && text.length + toolCalls.size + tokens.length + logprobs.length === 0,
    );
  }

  get isWhole(): boolean {
    return this.drawn.size > 0 && this.choices.every(({ finishReason }) => finishReason);
  }

  /** Whether the server counted other tokens than it listed, over all choices. */
  get isMiscounted(): boolean {
    if (this.completionCount === undefined || !this.isWhole) return false;
    return this.completionCount !== sum(this.choices.map(({ tokens }) => tokens.length));
  }

  private addChoice(choice: Choice, position: number): Drawn {
    const drawn = this.at(choice.index ?? position);
    const message = choice.message ?? choice.delta;
    drawn.text += choice.text ?? textOf(message?.content);
    const thought = textOf(message?.reasoning ?? message?.reasoning_content);
    if (thought) drawn.reasoning = (drawn.reasoning ?? '') + thought;
    if (message) addToolCalls(drawn.toolCalls, message);
    if (choice.finish_reason) drawn.finishReason = choice.finish_reason;
    drawn.promptTokens ??= choice.prompt_token_ids ?? null;

    const ids = choice.token_ids ?? choice.response_token_ids;
    for (const id of ids ?? []) drawn.tokens.push(id);
    const { token_logprobs, content } = choice.logprobs ?? {};
    for (const logprob of token_logprobs ?? []) drawn.logprobs.push(checked(logprob));
    for (const { id, bytes, logprob, prob } of token_logprobs ? [] : (content ?? [])) {
      if (!ids && id !== undefined) drawn.tokens.push(id);
      drawn.isWide ||= bytes?.some((byte) => byte > 127);
      drawn.logprobs.push(checked(prob === undefined ? logprob : Math.log(prob)));
    }
    return drawn;
  }

  private at(index: number): Drawn {
    let drawn = this.drawn.get(index);
    if (!drawn) this.drawn.set(index, (drawn = nothingDrawn(index)));
    return drawn;
  }
}

/** Rounding can put a certain token's logprob just above zero. */
function checked(logprob: number | null | undefined): number {
  return typeof logprob === 'number' && logprob > UNKNOWN_LOGPROB ? Math.min(logprob, 0) : NaN;
}

/** A message's content is a text, or a list of parts of which some are texts. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  const texts = content.map((part) => (part as { text?: unknown } | null)?.text);
  return texts.filter((text) => typeof text === 'string').join('\n');
}

/** A stream gives each call in pieces, under one index. Some servers give only a new id. */
export function addToolCalls(calls: Map<number, ToolCall>, message: ReplyMessage): void {
  const { tool_calls, function_call } = message;
  const pieces: WireToolCall[] = function_call ? [{ function: function_call }] : (tool_calls ?? []);
  for (const [position, piece] of pieces.entries()) {
    const id = piece.id ?? '';
    const last = calls.get(calls.size - 1);
    const isNew = !last || position > 0 || (id !== '' && id !== last.id);
    const index = piece.index ?? calls.size - (isNew ? 0 : 1);
    const call = calls.get(index) ?? { id: '', name: '', arguments: '' };
    calls.set(index, call);
    const name = piece.function?.name ?? piece.custom?.name ?? '';
    const input = piece.function?.arguments ?? piece.custom?.input ?? '';
    call.id ||= id;
    if (name !== call.name) call.name += asText(name);
    call.arguments += asText(input);
  }
}

/** A client or a server may put any JSON where a text belongs. */
const asText = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

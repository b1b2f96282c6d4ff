import type { Inference } from '../records/types.js';
import type { Answer, Drawn } from '../serving/answer.js';
import type { Dialect } from '../serving/dialects/dialect.js';
import { hasStops, type Body } from '../serving/wire.js';

type Tokens = Pick<Inference, 'prompt_tokens' | 'completion_tokens'> & { logprobs?: number[] };

/** Logprobs are kept only if each token has one. */
export function tokensOf({ promptTokens, tokens, logprobs }: Drawn): Tokens {
  const isPaired = logprobs.length === tokens.length && !logprobs.some(Number.isNaN);
  return {
    prompt_tokens: promptTokens ?? [],
    completion_tokens: tokens,
    logprobs: isPaired ? logprobs : undefined,
  };
}

/** Whether the tokens that a server listed are other than those that it drew. */
export function isMisaligned(answer: Answer, drawn: Drawn, dialect: Dialect, sent: Body): boolean {
  const { promptTokens, tokens, logprobs, usage, count, isWide, finishReason } = drawn;
  if (tokens.length === 0) return false;
  if (logprobs.length > 0 && logprobs.length !== tokens.length) return true;
  if (!dialect.countsOneChoice) return answer.isMiscounted;
  if (usage) {
    const isOtherPrompt = promptTokens !== null && promptTokens.length !== usage.prompt_tokens;
    return isOtherPrompt || tokens.length !== usage.completion_tokens;
  }
  if (count !== undefined) return tokens.length !== count;
  // With no count to go by: it leaves out a stop string's tokens, and those that split a character.
  return Boolean(sent.stream) || Boolean(isWide) || (finishReason === 'stop' && hasStops(sent));
}

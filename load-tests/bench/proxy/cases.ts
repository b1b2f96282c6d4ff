// The calls of the proxy benchmark. The load and the stub server each make the same ones.
import { seededRandom } from '../../../libs/model/random.js';
import { readCorpus } from '../../tab/corpus.js';
import { logprobsOf, tokensOf } from '../tokens.js';

export const MODEL = 'tab';
const PROMPT_TOKENS = 1000;
const COMPLETION_TOKENS = 24;

const CASES = 500;
const CHARACTERS_PER_TOKEN = 4;

export interface Case {
  prompt: string;
  completion: string;
  promptTokens: number[];
  completionTokens: number[];
  logprobs: number[];
}

export function makeCases(): Case[] {
  const random = seededRandom(1);
  const source = readCorpus()
    .map(({ text }) => text.replace(/[^\n -~]/g, ''))
    .join('\n');
  const [asked, answered] = [PROMPT_TOKENS, COMPLETION_TOKENS].map(
    (tokens) => tokens * CHARACTERS_PER_TOKEN,
  ) as [number, number];
  return Array.from({ length: CASES }, () => {
    const end = asked + Math.floor(random() * (source.length - asked - answered));
    return {
      prompt: source.slice(end - asked, end),
      completion: source.slice(end, end + answered),
      promptTokens: tokensOf(PROMPT_TOKENS, random),
      completionTokens: tokensOf(COMPLETION_TOKENS, random),
      logprobs: logprobsOf(COMPLETION_TOKENS, random),
    };
  });
}

/** The call's number makes every prompt new, and tells the stub which case it is. */
export function requestOf(call: number, { prompt }: Case): object {
  return {
    model: MODEL,
    messages: [{ role: 'user', content: `${call}\n${prompt}` }],
    max_tokens: COMPLETION_TOKENS,
    temperature: 0.7,
  };
}

/** As vLLM answers, with or without `logprobs` and `return_token_ids`. */
export function replyOf(given: Case, withTokens: boolean): object {
  const content = given.logprobs.map((logprob, at) => {
    const token = given.completion.slice(at * CHARACTERS_PER_TOKEN).slice(0, CHARACTERS_PER_TOKEN);
    return { token, logprob, bytes: [...Buffer.from(token)], top_logprobs: [] };
  });
  const choice = {
    index: 0,
    message: { role: 'assistant', content: given.completion, refusal: null, tool_calls: [] },
    logprobs: withTokens ? { content } : null,
    finish_reason: 'length',
    stop_reason: null,
    token_ids: withTokens ? given.completionTokens : null,
  };
  return {
    id: 'chatcmpl-stub',
    object: 'chat.completion',
    created: 1_700_000_000,
    model: MODEL,
    choices: [choice],
    usage: {
      prompt_tokens: PROMPT_TOKENS,
      completion_tokens: COMPLETION_TOKENS,
      total_tokens: PROMPT_TOKENS + COMPLETION_TOKENS,
    },
    prompt_token_ids: withTokens ? given.promptTokens : null,
  };
}

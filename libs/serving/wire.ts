// OpenAI's requests and replies, with the fields in which servers disclose their tokens.

export type Api = 'completions' | 'chat/completions';

export type Body = Record<string, unknown>;

/** A request, of which the proxy reads little and passes on the rest. */
export interface Call {
  api: Api;
  body: Body;
}

/** A whole reply, or one chunk of a stream. */
export interface Reply {
  model?: string;
  choices?: Choice[] | null;
  usage?: { prompt_tokens?: number; completion_tokens?: number } | null;
  timings?: { predicted_n?: number } | null;
  error?: unknown;
  prompt_token_ids?: number[] | null;
  sglext?: { input_ids?: number[] | null; output_ids?: number[][] | null } | null;
}

export interface Choice {
  index?: number;
  text?: string | null;
  message?: ReplyMessage | null;
  delta?: ReplyMessage | null;
  finish_reason?: string | null;
  logprobs?: {
    token_logprobs?: (number | null)[] | null;
    top_logprobs?: (Record<string, number> | null)[] | null;
    content?:
      { id?: number; bytes?: number[] | null; logprob?: number | null; prob?: number }[] | null;
  } | null;
  token_ids?: number[] | null;
  response_token_ids?: number[] | null;
  prompt_token_ids?: number[] | null;
}

export interface ReplyMessage {
  content?: unknown;
  reasoning?: unknown;
  reasoning_content?: unknown;
  tool_calls?: WireToolCall[] | null;
  function_call?: WireToolCall['function'];
}

export interface WireToolCall {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  custom?: { name?: string | null; input?: unknown } | null;
}

/** The prompts of a text completion, each a text or a list of token ids. */
export function promptsOf({ prompt }: Body): unknown[] {
  const isList = Array.isArray(prompt) && prompt.length > 0 && typeof prompt[0] !== 'number';
  return isList ? prompt : [prompt];
}

export function asksForLogprobs({ logprobs, n_probs }: Body): boolean {
  return (logprobs != null && logprobs !== false) || Boolean(n_probs);
}

export function hasStops({ stop }: Body): boolean {
  return [stop ?? []].flat().length > 0;
}

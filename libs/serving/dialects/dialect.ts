import type { Inference } from '../../records/types.js';
import type { Drawn } from '../answer.js';
import type { Endpoint } from '../endpoint.js';
import type { ModelSettings } from '../settings.js';
import type { Body, Call } from '../wire.js';

/** Where one kind of model server departs from OpenAI's API. */
export interface Dialect {
  name: NonNullable<ModelSettings['dialect']>;
  /** The fields to add to a request, so that its reply holds token ids and logprobs. */
  ask(call: Call): Body;
  /** What the logprobs of a reply to this request are. Some servers decide by a flag at their start. */
  logprobsMode(sent: Body, configured: ModelSettings['logprobs_mode']): Inference['logprobs_mode'];
  /** The fields that switch off whatever sampling the server would apply unasked. */
  neutral: Body;
  /** Null if it loads none while it runs. */
  adapters: {
    load: string;
    unload: string;
    /** What to put in a request's `model`. */
    select(base: string, adapter: string): string;
    /** How to start the server so that it loads them. */
    needs: string;
  } | null;
  /** Its name for `repetition_penalty`. */
  penaltyField?: string;
  /** Whether a reply's `usage` counts one choice, rather than all. */
  countsOneChoice?: boolean;
  /** The sampling that it applies unasked, if it tells. */
  readDefaults?(endpoint: Endpoint): Promise<Body>;
  /** The token ids of each prompt, if its replies lack them. */
  readPrompts?(endpoint: Endpoint, call: Call): Promise<number[][]>;
  /** Adds to a choice the token that ended it, if its replies leave that out. */
  addEnding?(endpoint: Endpoint, sent: Call, drawn: Drawn): Promise<void>;
}

/** Chat takes a flag, and a text completion the number of alternatives to list. */
export function askLogprobs({ api, body }: Call): Body {
  if (api === 'completions') return { logprobs: body.logprobs ?? 0 };
  // vLLM gives none for a null, which is how some clients leave a field unset.
  return { logprobs: true, ...(body.top_logprobs === null && { top_logprobs: 0 }) };
}

/** A stream's token count, which shows whether any token was left out. */
export function askUsage({ body }: Call): Body {
  const options = body.stream_options as Body | null | undefined;
  return body.stream ? { stream_options: { ...options, include_usage: true } } : {};
}

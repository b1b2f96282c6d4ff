import { mapValues } from '../../model/tensor.js';
import { sum } from '../../stats/sum.js';
import type { Endpoint } from '../endpoint.js';
import { asksForLogprobs, hasStops, promptsOf, type Body, type Call } from '../wire.js';
import { askUsage, type Dialect } from './dialect.js';

/** Its samplers that have no field in an inference, at the values that switch them off. */
export const OTHER_SAMPLERS_OFF = {
  typical_p: 1,
  top_n_sigma: -1,
  xtc_probability: 0,
  dry_multiplier: 0,
  dynatemp_range: 0,
  mirostat: 0,
};

const NEUTRAL = {
  temperature: 1,
  top_p: 1,
  top_k: 0,
  min_p: 0,
  repeat_penalty: 1,
  presence_penalty: 0,
  frequency_penalty: 0,
  ...OTHER_SAMPLERS_OFF,
};

/** An answer's last bytes wait for each look-up of its tokens, but no longer than this. */
const LOOKUP_MS = 2000;

/** How many likely tokens are listed to find an ending, and how sure that must be. */
const CANDIDATES = 1000;
const SURE = 0.999;

export const llamaCpp: Dialect = {
  name: 'llama.cpp',
  ask(call) {
    const { logprobs, top_logprobs } = call.body;
    // A cancelled stream has no `usage`, but these timings count its tokens too.
    const counts = { ...askUsage(call), ...(isStreamedChat(call) && { timings_per_token: true }) };
    // Its own `n_probs` works in a stream with tools, where `logprobs` is refused.
    if (!asksForLogprobs(call.body)) {
      return { ...counts, n_probs: 1, post_sampling_probs: true };
    }
    // The client gets the raw logprobs that it expects. With no alternatives there would be none.
    return { ...counts, ...((logprobs === 0 || top_logprobs === 0) && { n_probs: 1 }) };
  },
  logprobsMode: ({ post_sampling_probs }) => (post_sampling_probs ? 'processed' : 'raw'),
  neutral: NEUTRAL,
  adapters: null,
  penaltyField: 'repeat_penalty',
  countsOneChoice: true,

  async readDefaults(endpoint) {
    const props = await endpoint.json<{ default_generation_settings?: { params?: Body } }>(
      '/props',
    );
    const params = props.default_generation_settings?.params ?? {};
    // It holds 0.8 as a float, and prints that as 0.800000011920929.
    return mapValues(NEUTRAL, (neutral, key) =>
      Number(Number(params[key] ?? neutral).toPrecision(6)),
    );
  },

  // These routes run the code that a completion runs, so they give the tokens that it is served.
  async readPrompts(endpoint, { api, body }) {
    const signal = AbortSignal.timeout(LOOKUP_MS);
    const prompts =
      api === 'completions'
        ? promptsOf(body)
        : [(await endpoint.json<Body>('/apply-template', body, signal)).prompt];
    return Promise.all(prompts.map((prompt) => tokenize(endpoint, body.model, prompt, signal)));
  },

  // A streamed chat lists only tokens that add text, and the end of a sequence adds none. So if just
  // one is missing, it is the last, and the server's next-token odds tell its id and its logprob.
  async addEnding(endpoint, sent, { finishReason, promptTokens, tokens, logprobs, usage }) {
    const { body } = sent;
    const endedItself = finishReason === 'stop' && !hasStops(body);
    const lacksOne = usage?.completion_tokens === tokens.length + 1;
    if (!isStreamedChat(sent) || !endedItself || !lacksOne || !promptTokens) return;
    const kept = ['model', 'lora', 'samplers', 'post_sampling_probs', ...Object.keys(NEUTRAL)];
    const probe = {
      ...Object.fromEntries(kept.map((key) => [key, body[key]])),
      prompt: [...promptTokens, ...tokens],
      n_predict: 1,
      n_probs: CANDIDATES,
      response_fields: ['completion_probabilities'],
    };
    const reply = await endpoint.json<Odds>('/completion', probe, AbortSignal.timeout(LOOKUP_MS));
    const ending = endingOf(reply);
    // The ending is listed if it released text that was held back. Then another token is missing.
    if (!ending || ending.id === tokens.at(-1)) return;
    tokens.push(ending.id);
    logprobs.push(Math.min(Math.log(ending.odds), 0));
  },
};

function isStreamedChat({ api, body }: Call): boolean {
  return api === 'chat/completions' && body.stream === true;
}

type Candidate = { id: number; bytes: number[] } & ({ prob: number } | { logprob: number });

interface Odds {
  completion_probabilities?: { top_probs?: Candidate[]; top_logprobs?: Candidate[] }[];
}

/** A model may have several tokens that end a reply. None, unless one all but excludes the rest. */
function endingOf(reply: Odds): { id: number; odds: number } | null {
  const { top_probs, top_logprobs } = reply.completion_probabilities?.[0] ?? {};
  const listed = (top_probs ?? top_logprobs ?? []).map((candidate) => ({
    ...candidate,
    odds: 'prob' in candidate ? candidate.prob : Math.exp(candidate.logprob),
  }));
  const silent = listed.filter(({ bytes }) => bytes.length === 0);
  const unlisted = listed[CANDIDATES - 1]?.odds ?? 0;
  const total = sum(silent.map(({ odds }) => odds)) + unlisted;
  return silent.find(({ odds }) => odds >= SURE * total) ?? null;
}

async function tokenize(
  endpoint: Endpoint,
  model: unknown,
  content: unknown,
  signal: AbortSignal,
): Promise<number[]> {
  const body = { model, content, add_special: true, parse_special: true };
  return (await endpoint.json<{ tokens: number[] }>('/tokenize', body, signal)).tokens;
}

import type { Policy } from '../config/config.js';
import { isObject } from '../events/conform.js';
import { merged } from '../memory/merged.js';
import type { Sampling } from '../records/types.js';
import type { Dialect } from '../serving/dialects/dialect.js';
import { OTHER_SAMPLERS_OFF } from '../serving/dialects/llama-cpp.js';
import type { Body } from '../serving/wire.js';
import { digest, episodeOfFirstChoice } from './ids.js';

/** What an exploring call drops. A fixed seed would make every draw with the same dice. */
const OVERRIDDEN = new Set([
  ...['top_p', 'top_k', 'min_p', 'seed'],
  ...['repetition_penalty', 'presence_penalty', 'frequency_penalty'],
]);

/** Settings that reshape the distribution and have no field in an inference, at their off values. */
const UNRECORDED = Object.entries({
  ...OTHER_SAMPLERS_OFF,
  min_tokens: 0,
  use_beam_search: false,
  ignore_eos: false,
});

/** Settings that forbid or favour some tokens. */
const CONSTRAINTS = [
  ...[
    'logit_bias',
    'bad_words',
    'allowed_token_ids',
    'logits_processors',
    'custom_logit_processor',
  ],
  ...['structured_outputs', 'guided_json', 'guided_regex', 'guided_choice', 'guided_grammar'],
  ...['grammar', 'json_schema', 'regex', 'ebnf'],
];

/** The same for every call of an episode, on every gateway. */
export function explores({ explore }: Policy, conversation: string, episode: string): boolean {
  if (explore.share === 0) return false;
  const bits = digest('explore', conversation, episodeOfFirstChoice(episode)).slice(0, 8);
  return parseInt(bits, 16) / 2 ** 32 < explore.share;
}

/** The request with the sampling that the policy wants of it. */
export function withSampling(body: Body, policy: Policy, dialect: Dialect, explore: boolean): Body {
  if (explore) {
    const kept = Object.entries(body).filter(([key]) => !OVERRIDDEN.has(key));
    const { temperature } = policy.explore;
    return { ...Object.fromEntries(kept), ...dialect.neutral, temperature };
  }
  const sent = merged(body, {});
  // A server's own defaults would apply and go unrecorded. Observing must change no answer, though.
  if (policy.mode !== 'observe') {
    for (const [key, value] of Object.entries(dialect.neutral)) sent[key] ??= value;
  }
  return sent;
}

/** The request over the server's defaults. Clients send null for what they leave unset. */
export function overDefaults(sent: Body, defaults: Body): Body {
  const settings = merged(sent, {});
  for (const [key, value] of Object.entries(defaults)) settings[key] ??= value;
  return settings;
}

export function samplingOf(settings: Body, dialect?: Dialect): Partial<Sampling> {
  const number = (value: unknown): number | null => (value == null ? null : Number(value));
  const within = (value: unknown, least: number, most: number): number | null =>
    typeof value === 'number' && value >= least && value <= most ? value : null;
  return {
    temperature: number(settings.temperature),
    top_p: number(settings.top_p),
    top_k: number(settings.top_k),
    min_p: number(settings.min_p),
    repetition_penalty: number(settings[dialect?.penaltyField ?? 'repetition_penalty']),
    presence_penalty: number(settings.presence_penalty),
    frequency_penalty: number(settings.frequency_penalty),
    // Training needs neither of these, so one that does not fit its field is left out.
    max_tokens: within(settings.max_completion_tokens ?? settings.max_tokens, 0, 2 ** 31 - 1),
    seed: within(settings.seed, 1 - 2 ** 52, 2 ** 52 - 1),
    stop: [settings.stop].flat().filter((stop) => typeof stop === 'string'),
  };
}

/** What the scorer cannot tell from an inference's `sampling`. */
export function whyIrreproducible(settings: Body): string | null {
  const { response_format: format, tool_choice, function_call, best_of, n, messages } = settings;
  const isConstrained =
    CONSTRAINTS.some((key) => isSet(settings[key])) ||
    (isObject(format) && format.type !== 'text') ||
    tool_choice === 'required' ||
    isObject(tool_choice ?? function_call);
  if (isConstrained) return 'constrained_sampling';
  const isReshaped =
    UNRECORDED.some(([key, off]) => (settings[key] ?? off) !== off) ||
    Number(best_of ?? 1) > Number(n ?? 1);
  if (isReshaped) return 'unsupported_sampling';
  return Array.isArray(messages) && (messages as Body[]).some(hasMedia) ? 'multimodal' : null;
}

function isSet(value: unknown): boolean {
  return typeof value === 'object' && value ? Object.keys(value).length > 0 : Boolean(value);
}

function hasMedia({ content }: Body): boolean {
  return Array.isArray(content) && content.some((part) => isObject(part) && !('text' in part));
}

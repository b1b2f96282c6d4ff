import { InputError } from '../errors/errors.js';
import { hintFor, nearestOf, quote, sameWord } from '../errors/spelling.js';
import { withoutContent } from '../privacy/content.js';
import { decodePacked } from '../records/codec.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import { schemaNamed, schemas } from '../records/schemas.js';
import type { Inference, Sampling, Topics } from '../records/types.js';
import { ARMS } from '../release/assignment.js';
import { configuredOf, scopePolicyName } from '../scopes/names.js';
import { conformerOf, isObject } from './conform.js';
import { isStorable } from './time.js';

export type UsageEvent = Topics['usage'];

type Input<E extends UsageEvent, Required extends keyof E = never> = Pick<
  E,
  'type' | 'id' | 'conversation_id' | Required
> &
  Partial<Omit<E, 'at' | 'sampling'>> & { at?: string | number | null };

type Of<T extends UsageEvent['type']> = Extract<UsageEvent, { type: T }>;

/** An event as a product sends it to `POST /v1/events`. */
export type EventInput =
  | (Input<Inference, 'checkpoint'> & { sampling?: Partial<Sampling> | null })
  | Input<Of<'tool_call'>, 'name' | 'status'>
  | Input<Of<'edit'>, 'path'>
  | Input<Of<'edit_check'>, 'edit_id'>
  | Input<Of<'follow_up'>>
  | Input<Of<'suggestion'>, 'episode_id' | 'outcome'>
  | Input<Of<'feedback'>, 'name' | 'value'>
  | Input<Of<'close'>>;

export const EVENT_TYPES = schemas.filter(({ topic }) => topic === 'usage').map(({ name }) => name);

const CONFORMERS = new Map(EVENT_TYPES.map((type) => [type, conformerOf(schemaNamed(type))]));

/** Like an arm, a finish reason may be any name. These have a meaning, and so one spelling. */
const FINISHES = ['stop', 'length', 'tool_calls', 'content_filter', 'cancelled', 'abort', 'error'];

/**
 * Reads an event from JSON, or throws an `InputError` that names the field and the cause. It must
 * pass a `Screen` before it is stored.
 */
export function parseEvent(json: unknown): UsageEvent {
  if (!isObject(json)) throw new InputError(`an event must be an object, got ${quote(json)}`);
  const { type: given } = json;
  const type = typeof given === 'string' ? sameWord(given, EVENT_TYPES) : undefined;
  if (type === undefined) {
    throw new InputError(
      findTypeFault(
        given,
        Object.keys(json).filter((key) => key !== 'type'),
      ),
    );
  }
  const isFlag = type === 'feedback' && typeof json.value === 'boolean';
  const fields = isFlag ? { ...json, value: Number(json.value) } : json;
  const event = CONFORMERS.get(type)!(fields) as unknown as UsageEvent;
  if (event.type === 'inference') {
    event.arm &&= sameWord(event.arm, ARMS) ?? event.arm;
    event.finish_reason &&= sameWord(event.finish_reason, FINISHES) ?? event.finish_reason;
  }
  const fault = findFault(event, fields);
  if (fault) throw new InputError(fault);
  return event;
}

/** Reads a record of the usage topic, which may have been written without the gateway's checks. */
export function decodeEvent(bytes: Buffer): PackedEvent {
  const event = decodePacked(bytes);
  const { at } = event;
  // Here the schema gives the unit, so a small time is not taken for seconds.
  event.at = null;
  // Avro has no absent array: an empty one stands for it.
  if (event.type === 'inference' && event.logprobs.length === 0)
    Reflect.set(event, 'logprobs', null);
  const checked = parseEvent(event);
  if (at !== null && !isStorable(at)) {
    throw new InputError(`at: must be epoch milliseconds of the years 1 to 9999, got ${at}`);
  }
  checked.at = at;
  return checked.private ? withoutContent(checked) : checked;
}

/** Throws an `InputError` for an inference of a policy that is neither one of these nor its scope's. */
export function checkPolicy(event: PackedEvent, policies: ReadonlyMap<string, unknown>): void {
  if (event.type !== 'inference' || policies.has(event.policy)) return;
  const parent = configuredOf(event.policy);
  if (policies.has(parent) && event.policy.length === scopePolicyName(parent, '').length) {
    if (event.scope && event.policy === scopePolicyName(parent, event.scope)) return;
    throw new InputError(
      `scope: must be the one that ${quote(event.policy)} was assigned for, got ${quote(event.scope)}`,
    );
  }
  const hint = hintFor(event.policy, [...policies.keys()]);
  throw new InputError(`policy: ${quote(event.policy)} is not configured; ${hint}`);
}

function findTypeFault(given: unknown, keys: string[]): string {
  if (given != null) {
    const hint = hintFor(typeof given === 'string' ? given : '', EVENT_TYPES);
    return `type: unknown type ${quote(given)}; ${hint}`;
  }
  if (keys.includes('resourceSpans') || keys.includes('resourceLogs')) {
    return 'type: is required; this is OTLP, which goes to /v1/traces or /v1/logs';
  }
  const misspelt = keys.find((key) => nearestOf(key, ['type', 'name', 'text', 'scope']) === 'type');
  return misspelt === undefined
    ? `type: is required; one of ${EVENT_TYPES.join(', ')}`
    : `${misspelt.slice(0, 64)}: unknown field; did you mean "type"?`;
}

/** The rules that span several fields. */
function findFault(event: UsageEvent, given: Record<string, unknown>): string | undefined {
  switch (event.type) {
    case 'inference': {
      const { logprobs, completion_tokens: tokens } = event;
      if (given.logprobs != null && logprobs.length !== tokens.length) {
        return `logprobs: must be one for each completion token, got ${logprobs.length} for ${tokens.length}`;
      }
      return findPromptFault(event);
    }
    case 'edit_check': {
      if (event.survival !== null) return undefined;
      // A text that was forgotten must not be read as a file that was deleted.
      const missing = ['before', 'after', 'current'].filter((text) => given[text] === undefined);
      if (missing.length > 0) {
        return `survival: is required unless before, after and current are all given (null for an absent file); missing ${missing.join(', ')}`;
      }
      return event.before === null && event.after === null && !event.private
        ? 'after: cannot be null when before is null too; give the texts of an edit, or survival'
        : undefined;
    }
    case 'follow_up':
      return event.text === null && event.dissatisfied === null && !event.private
        ? 'text: is required unless dissatisfied is given'
        : undefined;
    default:
      return undefined;
  }
}

function findPromptFault(inference: Inference): string | undefined {
  const { parent_id, prefix_length, prompt_suffix_tokens, prompt_tokens } = inference;
  const { text_prefix_bytes, prompt_suffix_text, prompt_text, parent_checksum } = inference;
  if (text_prefix_bytes === null) {
    if (prompt_suffix_text !== null)
      return 'text_prefix_bytes: is required with prompt_suffix_text';
  } else if (prompt_text !== null) return 'prompt_text: cannot be given with text_prefix_bytes';
  if (parent_id === null) {
    if (prefix_length !== null || prompt_suffix_tokens.length > 0) {
      return 'parent_id: is required with prefix_length or prompt_suffix_tokens';
    }
    return text_prefix_bytes !== null || parent_checksum !== null
      ? 'parent_id: is required with text_prefix_bytes or parent_checksum'
      : undefined;
  }
  if (prefix_length === null) return 'prefix_length: is required with parent_id';
  return prompt_tokens.length > 0 ? 'prompt_tokens: cannot be given with parent_id' : undefined;
}

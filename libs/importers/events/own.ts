import { InputError } from '../../errors/errors.js';
import { sameWord } from '../../errors/spelling.js';
import { asId, isObject } from '../../events/conform.js';
import { checkPolicy, parseEvent, type EventInput, EVENT_TYPES } from '../../events/input.js';
import { readValues } from '../reading/json.js';
import type { Text } from '../reading/text.js';
import type { EventRecord, Head, Reading } from './record.js';

const typeOf = ({ type }: Record<string, unknown>): string | undefined =>
  typeof type === 'string' ? sameWord(type, EVENT_TYPES) : undefined;

/** Any two of an event's three required fields, so that a slip in one gets its own message. */
export function isEvent(value: unknown): boolean {
  if (!isObject(value)) return false;
  const has = (field: RegExp): boolean => Object.keys(value).some((key) => field.test(key));
  return [typeOf(value), has(/^id$/i), has(/^conversation_?id$/i)].filter(Boolean).length >= 2;
}

/** Events as `POST /v1/events` takes them. */
export async function* readOwnEvents(text: Text, reading: Reading): AsyncGenerator<EventRecord> {
  for await (const { number, value } of readValues(text, reading.report)) {
    yield* admit(number, value, reading);
  }
}

/** Checks an event as the gateway will, and marks it as imported. */
export function* admit(line: number, value: unknown, reading: Reading): Generator<EventRecord> {
  try {
    const parsed = parseEvent(value);
    if (reading.policies) checkPolicy(parsed, reading.policies);
    const { type, id, conversation_id, episode_id } = parsed;
    const refers_to =
      'edit_id' in parsed ? parsed.edit_id : 'inference_id' in parsed ? parsed.inference_id : null;
    const head = { type, id, conversation_id, episode_id, refers_to };
    const isLive = parsed.type === 'inference' && parsed.source === 'live';
    const event = { ...(value as object), ...(isLive && { source: 'import' }) } as EventInput;
    yield { line, head, event };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    reading.report(line, error.message);
    const head = isObject(value) && headOfRefused(value);
    if (head) yield { line, head };
  }
}

/** A refused inference still shows which episode its signals belong to. */
function headOfRefused(value: Record<string, unknown>): Head | undefined {
  const [id, conversation_id] = [asId(value.id), asId(value.conversation_id)];
  if (typeOf(value) !== 'inference' || !id || !conversation_id) return undefined;
  const episode_id = asId(value.episode_id);
  return { type: 'inference', id, conversation_id, episode_id, refers_to: null };
}

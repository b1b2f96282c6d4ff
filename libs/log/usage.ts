import { InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { decodeEvent } from '../events/input.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import type { Entry } from './log.js';

/** The event in an entry of the usage topic. Throws an `InputError` if it cannot be used. */
export function eventOf({ key, value, fault }: Entry): PackedEvent {
  if (fault !== undefined) throw new InputError(fault);
  const event = decodeEvent(value);
  if (key === event.conversation_id) return event;
  throw new InputError(
    `the record's key must be its conversation_id, ${quote(event.conversation_id)}, but is ${quote(key)}`,
  );
}

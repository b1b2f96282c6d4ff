// The gateway checks these as an event comes in. What is on the log is never held to them.
import { InputError } from '../errors/errors.js';
import { encode } from '../records/codec.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import { promptLengthOf } from '../scoring/trainable.js';
import { sum } from '../stats/sum.js';
import { inBytes, inDigits, LIMITS } from './limits.js';

/** No part of an event grows this much on its way from JSON into Avro: `0,` becomes eight bytes. */
const GREATEST_GROWTH = 8;

/** Throws an `InputError` that names the limit. `bodyBytes` spares small bodies the measuring. */
export function checkEventLimits(event: PackedEvent, bodyBytes = Infinity): void {
  checkEntries('attributes', Object.keys(event.attributes));
  if (event.type === 'inference') {
    checkEntries('sampling.stop', event.sampling?.stop ?? []);
    const tokens = promptLengthOf(event) + event.completion_tokens.length;
    if (tokens > LIMITS.tokensPerInference) {
      throw new InputError(
        `${event.parent_id === null ? 'prompt_tokens' : 'prefix_length'}: the prompt and the ` +
          `completion have ${inDigits(tokens)} tokens, past the limit of ` +
          `${inDigits(LIMITS.tokensPerInference)} for an inference`,
      );
    }
  }
  if (bodyBytes * GREATEST_GROWTH <= LIMITS.textBytes) return;
  checkText(event);
  const { length } = encode(event);
  if (length > LIMITS.eventBytes) {
    throw new InputError(
      `the event takes ${inDigits(length)} bytes on the log, past the limit of ` +
        `${inBytes(LIMITS.eventBytes)}: leave out its texts, or send its prompt through parent_id`,
    );
  }
}

function checkEntries(field: string, { length }: unknown[]): void {
  if (length <= LIMITS.entries) return;
  const [count, limit] = [length, LIMITS.entries].map(inDigits);
  throw new InputError(`${field}: has ${count} entries, past the limit of ${limit}`);
}

function checkText(event: PackedEvent): void {
  const stops = event.type === 'inference' ? (event.sampling?.stop ?? []) : [];
  const texts = { ...event, attributes: Object.entries(event.attributes).flat(), sampling: stops };
  const sizes = Object.entries(texts).map(([field, value]) => ({ field, bytes: bytesIn(value) }));
  const total = sum(sizes.map(({ bytes }) => bytes));
  if (total <= LIMITS.textBytes) return;
  const { field } = sizes.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  throw new InputError(
    `${field}: the event has ${inDigits(total)} bytes of text, past the limit of ${inBytes(LIMITS.textBytes)}`,
  );
}

function bytesIn(value: unknown): number {
  if (typeof value === 'string') return Buffer.byteLength(value);
  return Array.isArray(value) && typeof value[0] === 'string' ? sum(value.map(bytesIn)) : 0;
}

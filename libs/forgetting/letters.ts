// A dead letter has no fields to go by, so whatever in it could be an identifier is tried as one.
import type { DeadLetter } from '../records/types.js';
import { hashOf, KINDS } from './hashes.js';

export type Letter = Pick<DeadLetter, 'key' | 'cause' | 'bytes'>;

/** Every event has its identifiers ahead of its text. */
const HEAD_BYTES = 4096;
const JSON_FIELD = /"(?:conversation_id|user_id|scope)"\s*:\s*("(?:[^"\\]|\\.){1,2048}")/g;
const WORD = /[\p{L}\p{N}_@./+-]+/gu;

/** The hashes of the users, scopes and conversations that it may name. */
export function hashesIn({ key, cause, bytes }: Letter): string[] {
  const head = bytes.subarray(0, HEAD_BYTES);
  const words = `${key ?? ''} ${cause} ${head.toString()}`.match(WORD) ?? [];
  const names = new Set([key ?? '', ...words, ...avroStrings(head), ...jsonFields(bytes)]);
  return [...names].flatMap((name) => KINDS.map((kind) => hashOf(kind, name)));
}

/** Avro writes twice a string's length, seven bits to a byte, and then the string. */
function* avroStrings(bytes: Buffer): Generator<string> {
  for (const [at, low] of bytes.entries()) {
    const isLong = low >= 128;
    const start = at + (isLong ? 2 : 1);
    const end = start + (isLong ? low - 128 + 128 * (bytes[at + 1] ?? 0) : low) / 2;
    if (Number.isInteger(end) && end <= bytes.length) yield bytes.toString('utf8', start, end);
  }
}

function* jsonFields(bytes: Buffer): Generator<string> {
  for (const [, quoted] of bytes.toString().matchAll(JSON_FIELD)) {
    try {
      yield JSON.parse(quoted!) as string;
    } catch {
      yield quoted!.slice(1, -1);
    }
  }
}

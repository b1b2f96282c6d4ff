// What a caller may send. docs/limits.md states each of these, and a test holds it to them.
import { InputError } from '../errors/errors.js';

export const MIB = 2 ** 20;

export const LIMITS = {
  /** A million tokens with their logprobs take up to 33 MB, as Python writes them. */
  eventsBodyBytes: 32 * MIB,
  bodyBytes: 16 * MIB,
  samplerBodyBytes: MIB,
  /** ClickHouse's own `max_query_size`. */
  queryBytes: 256 * 1024,
  eventsPerBody: 100_000,
  otlpRecordsPerBody: 250_000,
  /** A resource's attributes may be copied into the events of each of its records. */
  otlpResourceBytes: 256 * MIB,
  linesNotInUtf8: 500_000,
  /** Well under the depth at which `JSON.stringify` runs out of stack. */
  nesting: 1000,
  /** Objects, arrays and strings, or protobuf's fields. Each takes far more memory than bytes. */
  nodesPerBody: 4_000_000,
  /** The whole prompt and the completion. */
  tokensPerInference: 8_000_000,
  /** All of an event's texts together, in UTF-8. */
  textBytes: 16 * MIB,
  /** An event's attributes, and its stop sequences. */
  entries: 10_000,
  /** A little under a Kafka record's limit, so that what is derived from it fits there too. */
  eventBytes: 17 * MIB,
  /** Of an episode that uses `parent_id`. Restoring its prompts takes time in the square of this. */
  linkedInferences: 10_000,
};

/** More was sent than a limit allows, and it would be refused again. It is answered with a 413. */
export class PastLimit extends InputError {}

/** The same request may succeed later. It is answered with a 429. */
export class Overloaded extends Error {
  override readonly name = 'Overloaded';
}

export const inDigits = (count: number): string => count.toLocaleString('en-US');

export const inBytes = (bytes: number): string =>
  bytes < MIB ? `${bytes / 1024} KiB` : `${bytes / MIB} MiB`;

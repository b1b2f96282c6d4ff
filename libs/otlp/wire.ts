import { describeError, InputError } from '../errors/errors.js';
import { isObject } from '../events/conform.js';
import { requireHeap } from '../limits/heap.js';
import { checkJson } from '../limits/json.js';
import { inBytes, inDigits, LIMITS, Overloaded, PastLimit } from '../limits/limits.js';
import { decodeBody } from '../limits/text.js';
import { sum } from '../stats/sum.js';
import { parseJson } from '../text/json.js';
import { decodeMessage, encodeMessage } from './protobuf.js';
import { LISTS, type Signal } from './records.js';

const PROTOBUF = 'application/x-protobuf';
const JSON_TYPE = 'application/json';

/** A reply has the content type of its request. */
export type ContentType = typeof PROTOBUF | typeof JSON_TYPE;

export function contentTypeOf(header = ''): ContentType {
  return /^application\/(x-)?protobuf\b/i.test(header) ? PROTOBUF : JSON_TYPE;
}

/** The document of an OTLP/HTTP request. Throws an `InputError` if it cannot be read. */
export function decodeRequest(signal: Signal, type: ContentType, body: Buffer): unknown {
  let document: unknown;
  try {
    document =
      type === PROTOBUF
        ? decodeMessage(signal === 'traces' ? 'TracesRequest' : 'LogsRequest', body)
        : decodeJson(body);
  } catch (error) {
    if (error instanceof PastLimit || error instanceof Overloaded) throw error;
    throw new InputError(`the body is not OTLP ${signal} as ${type}: ${describeError(error)}`);
  }
  // Unknown fields are to be passed over, but a body of nothing else would be lost in silence.
  const [list] = LISTS[signal];
  if (isObject(document) && Object.keys(document).length > 0 && !(list in document)) {
    throw new InputError(`the body is not OTLP ${signal}: it has no ${list}`);
  }
  admitRecords(document, signal);
  return document;
}

function decodeJson(body: Buffer): unknown {
  const text = decodeBody(body).trim() || '{}';
  checkJson(text);
  return parseJson(text);
}

/** Even an empty record is given maps and times. */
const HEAP_BYTES_PER_RECORD = 1500;

function admitRecords(document: unknown, signal: Signal): void {
  const within = (parents: unknown[], key: string): unknown[] =>
    parents.flatMap((parent) => (isObject(parent) ? (parent[key] ?? []) : []));
  const [outermost, ...lists] = LISTS[signal];
  const groups = within([document], outermost).filter(isObject);
  const grouped = groups.map((group) => lists.reduce<unknown[]>(within, [group]));
  const records = grouped.flat();
  const count = records.length + within(records, 'events').length;
  if (count > LIMITS.otlpRecordsPerBody) {
    const limit = inDigits(LIMITS.otlpRecordsPerBody);
    throw new PastLimit(
      `the body is past the limit of ${limit} spans, span events and log records`,
    );
  }
  const copies = groups.map(
    ({ resource = {} }, at) => Buffer.byteLength(JSON.stringify(resource)) * grouped[at]!.length,
  );
  if (sum(copies) > LIMITS.otlpResourceBytes) {
    throw new PastLimit(
      "the resources' attributes, counted once for each of their records, are past the limit of " +
        `${inBytes(LIMITS.otlpResourceBytes)}: shorten them, or send fewer records at once`,
    );
  }
  requireHeap(count * HEAP_BYTES_PER_RECORD);
}

const MAX_CAUSES = 5;

/** Empty unless some records were rejected. */
export function encodeResponse(signal: Signal, type: ContentType, rejected: string[]): Buffer {
  if (rejected.length === 0) return encode('Response', type, {});
  const errorMessage = [...new Set(rejected)].slice(0, MAX_CAUSES).join('\n').toWellFormed();
  const key = signal === 'traces' ? 'rejectedSpans' : 'rejectedLogRecords';
  const count = type === PROTOBUF ? { rejected: rejected.length } : { [key]: `${rejected.length}` };
  return encode('Response', type, { partialSuccess: { ...count, errorMessage } });
}

export function encodeStatus(type: ContentType, message: string): Buffer {
  return encode('Status', type, { message: message.toWellFormed() });
}

function encode(name: 'Response' | 'Status', type: ContentType, message: object): Buffer {
  return type === PROTOBUF ? encodeMessage(name, message) : Buffer.from(JSON.stringify(message));
}

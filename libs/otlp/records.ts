import { InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { isObject } from '../events/conform.js';

type Json = Record<string, unknown>;

export type Signal = 'traces' | 'logs';

/** The nested lists of a document, from the outside in. */
export const LISTS = {
  traces: ['resourceSpans', 'scopeSpans', 'spans'],
  logs: ['resourceLogs', 'scopeLogs', 'logRecords'],
} as const;

export type Attributes = ReadonlyMap<string, unknown>;

/** A span or a log record, as plain values. Times are epoch nanoseconds, and 0 when unknown. */
export interface OtlpRecord {
  name: string;
  traceId: string | undefined;
  spanId: string | undefined;
  start: bigint;
  end: bigint;
  attributes: Attributes;
  resource: Attributes;
  /** Undefined unless the span failed. */
  error: string | undefined;
  events: { name: string; attributes: Attributes }[];
}

/** Each span or log record of a document, with an `InputError` in the place of a malformed one. */
export function recordsOf(document: Json, signal: Signal): (OtlpRecord | InputError)[] {
  const [resources, scopes, records] = LISTS[signal];
  return listIn(document, resources).flatMap((group) => {
    const resource = attributesOf(isObject(group.resource) ? group.resource : {});
    return listIn(group, scopes)
      .flatMap((scope) => listIn(scope, records))
      .map((record) => {
        try {
          return signal === 'traces' ? readSpan(record, resource) : readLog(record, resource);
        } catch (error) {
          if (error instanceof InputError) return error;
          throw error;
        }
      });
  });
}

/** The first of these attributes that holds text, or a number that stands for an id. */
export function textOf(attributes: Attributes, ...keys: string[]): string | undefined {
  for (const key of keys) {
    const value = attributes.get(key);
    if (typeof value === 'number') return String(value);
    if (typeof value === 'string' && value !== '') return value;
  }
  return undefined;
}

export function numberOf(attributes: Attributes, key: string): number | undefined {
  const value = Number(textOf(attributes, key));
  return Number.isFinite(value) ? value : undefined;
}

export function isSet(attributes: Attributes, key: string): boolean {
  return attributes.get(key) === true || /^(true|1)$/i.test(textOf(attributes, key) ?? '');
}

export function milliseconds(nanoseconds: bigint): number | null {
  return nanoseconds === 0n ? null : Number(nanoseconds / 1_000_000n);
}

function readSpan(span: Json, resource: Attributes): OtlpRecord {
  const attributes = attributesOf(span);
  const { code, message } = isObject(span.status) ? span.status : ({} as Json);
  const type = textOf(attributes, 'error.type');
  const failed = code === 2 || code === 'STATUS_CODE_ERROR' || type !== undefined;
  return {
    name: nameIn(span.name),
    traceId: idIn(span, 'traceId', 16),
    spanId: idIn(span, 'spanId', 8),
    start: timeIn(span, 'startTimeUnixNano'),
    end: timeIn(span, 'endTimeUnixNano'),
    attributes,
    resource,
    error: failed ? [type, nameIn(message)].filter(Boolean).join(': ') : undefined,
    events: listIn(span, 'events').map((event) => ({
      name: nameIn(event.name),
      attributes: attributesOf(event),
    })),
  };
}

function readLog(log: Json, resource: Attributes): OtlpRecord {
  const attributes = attributesOf(log);
  const time = timeIn(log, 'timeUnixNano') || timeIn(log, 'observedTimeUnixNano');
  return {
    name: nameIn(log.eventName) || nameIn(attributes.get('event.name')),
    traceId: idIn(log, 'traceId', 16),
    spanId: idIn(log, 'spanId', 8),
    start: time,
    end: time,
    attributes,
    resource,
    error: undefined,
    events: [],
  };
}

function nameIn(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function listIn(parent: Json, key: string): Json[] {
  const list = parent[key] ?? [];
  if (Array.isArray(list) && list.every(isObject)) return list;
  throw new InputError(`${key}: must be an array of objects`);
}

/** In lower-case hex. Protobuf decoders give base64, which is as unmistakable. */
function idIn(record: Json, key: string, bytes: number): string | undefined {
  const id = record[key] ?? '';
  if (id === '') return undefined;
  const text = typeof id === 'string' ? id : '';
  const encoding = text.endsWith('=') ? 'base64' : 'hex';
  const decoded = Buffer.from(text, encoding);
  if (decoded.length !== bytes || decoded.toString(encoding).length !== text.length) {
    throw new InputError(`${key}: must be ${bytes * 2} hex digits, got ${quote(id)}`);
  }
  return decoded.some((byte) => byte !== 0) ? decoded.toString('hex') : undefined;
}

function timeIn(record: Json, key: string): bigint {
  const time = record[key] ?? 0;
  if (typeof time === 'string' && /^\d{1,20}$/.test(time)) return BigInt(time);
  if (typeof time === 'number' && Number.isInteger(time) && time >= 0) return BigInt(time);
  throw new InputError(`${key}: must be epoch nanoseconds, got ${quote(time)}`);
}

const MAX_DEPTH = 32;

function attributesOf(parent: Json, key = 'attributes', depth = 0): Attributes {
  return new Map(listIn(parent, key).map((pair) => [nameIn(pair.key), plain(pair.value, depth)]));
}

/** An `AnyValue` as JSON. An integer that a double would round stays text. */
function plain(value: unknown, depth: number): unknown {
  if (!isObject(value) || depth > MAX_DEPTH) return null;
  const { stringValue, boolValue, intValue, doubleValue, arrayValue, kvlistValue } = value;
  if (isScalar(intValue))
    return Number.isSafeInteger(Number(intValue)) ? Number(intValue) : intValue;
  if (isScalar(doubleValue)) return Number(doubleValue);
  if (isObject(arrayValue)) {
    return listIn(arrayValue, 'values').map((item) => plain(item, depth + 1));
  }
  if (isObject(kvlistValue)) {
    return Object.fromEntries(attributesOf(kvlistValue, 'values', depth + 1));
  }
  return [stringValue, boolValue].find(isScalar) ?? null;
}

function isScalar(value: unknown): boolean {
  return value !== undefined && typeof value !== 'object';
}

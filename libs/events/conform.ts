import { InputError } from '../errors/errors.js';
import { hintFor, notOneOf, quote, sameWord } from '../errors/spelling.js';
import type { AvroField, AvroRecord, AvroType } from '../records/schemas.js';
import { spelledBoolean, spelledNumber } from '../text/scalars.js';
import { expectedTime, parseTime } from './time.js';

export const MAX_ID_LENGTH = 256;

type Json = Record<string, unknown>;

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * Checks a JSON object against an Avro record and fills in its defaults, so that the schema is the
 * only declaration of an event. Throws an `InputError` that begins with the field at fault.
 */
export function conform(record: AvroRecord, json: Json, prefix = ''): Json {
  const result: Json = {};
  const names = namesOf(record);
  for (const key of Object.keys(json)) {
    if (names.has(key)) continue;
    const hint = hintFor(key, [...names]);
    throw new InputError(`${prefix}${key.slice(0, 64)}: unknown field; ${hint}`);
  }
  for (const field of record.fields) {
    const value = json[field.name] ?? field.default;
    if (value === undefined) throw new InputError(`${prefix}${field.name}: is required`);
    result[field.name] = conformValue(field.type, value, field, prefix + field.name);
  }
  return result;
}

const NAMES = new WeakMap<AvroRecord, Set<string>>();

function namesOf(record: AvroRecord): Set<string> {
  if (!NAMES.has(record)) NAMES.set(record, new Set(record.fields.map(({ name }) => name)));
  return NAMES.get(record)!;
}

function conformValue(type: AvroType, value: unknown, field: AvroField, path: string): unknown {
  const refuse = (expected: string): never => {
    throw new InputError(`${path}: must be ${expected}, got ${quote(value)}`);
  };
  if (Array.isArray(type)) return value === null ? null : conformValue(type[1], value, field, path);
  if (isNumeric(type)) {
    const number = typeof value === 'string' ? spelledNumber(value) : value;
    return allFit(type, [number], field) ? number : refuse(rangeOf(type, field));
  }
  if (type === 'boolean') {
    const flag = typeof value === 'string' ? spelledBoolean(value) : value;
    return typeof flag === 'boolean' ? flag : refuse('true or false');
  }
  if (typeof type === 'string') {
    if (field.format === 'json') return asText(value, path);
    if (field.format !== 'id')
      return typeof value === 'string' ? value.toWellFormed() : refuse('a string');
    return (
      asId(value) ?? refuse(`a string of 1 to ${MAX_ID_LENGTH} characters, or an exact integer`)
    );
  }
  switch (type.type) {
    case 'long':
      return parseTime(value) ?? refuse(expectedTime(value));
    case 'enum': {
      const symbol = typeof value === 'string' ? sameWord(value, type.symbols) : undefined;
      if (symbol === undefined) throw new InputError(`${path}: ${notOneOf(value, type.symbols)}`);
      return symbol;
    }
    case 'array': {
      const { items } = type;
      if (items === 'string' && typeof value === 'string') return [value.toWellFormed()];
      if (!Array.isArray(value)) return refuse('an array');
      // Tokens are most of the traffic, so good ones are neither copied nor given a path.
      if (isNumeric(items) && allFit(items, value, field)) return value;
      return value.map((item, index) => {
        // Among token ids, "7" is more likely a token's text than its id.
        if (isNumeric(items) && typeof item === 'string') {
          throw new InputError(
            `${path}[${index}]: must be ${rangeOf(items, field)}, got ${quote(item)}`,
          );
        }
        return conformValue(items, item, field, `${path}[${index}]`);
      });
    }
    case 'map':
      if (!isObject(value)) return refuse('an object');
      return Object.fromEntries(
        Object.entries(value)
          .filter(([, item]) => item != null)
          .map(([key, item]) => [key.toWellFormed(), asText(item, path)]),
      );
    case 'record':
      return isObject(value) ? conform(type, value, `${path}.`) : refuse('an object');
  }
}

export function asId(value: unknown): string | null {
  const id = Number.isSafeInteger(value) ? String(value) : value;
  return typeof id === 'string' && id !== '' && id.length <= MAX_ID_LENGTH
    ? id.toWellFormed()
    : null;
}

function asText(value: unknown, path: string): string {
  try {
    return typeof value === 'string' ? value.toWellFormed() : JSON.stringify(value);
  } catch {
    throw new InputError(`${path}: is nested too deeply`);
  }
}

/** `avsc` corrupts longs beyond 52 bits. */
const LARGEST = { int: 2 ** 31 - 1, long: 2 ** 52 - 1, double: Number.MAX_VALUE };
type Numeric = keyof typeof LARGEST;

function isNumeric(type: AvroType): type is Numeric {
  return type === 'int' || type === 'long' || type === 'double';
}

function allFit(type: Numeric, values: unknown[], field: AvroField): boolean {
  const { minimum = -LARGEST[type], maximum = LARGEST[type] } = field;
  const whole = type !== 'double';
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (typeof value !== 'number' || !(value >= minimum && value <= maximum)) return false;
    if (whole && !Number.isInteger(value)) return false;
  }
  return true;
}

function rangeOf(type: Numeric, { minimum, maximum }: AvroField): string {
  if (type !== 'double') {
    return `an integer from ${minimum ?? -LARGEST[type]} to ${maximum ?? LARGEST[type]}`;
  }
  if (minimum !== undefined && maximum !== undefined) {
    return `a number from ${minimum} to ${maximum}`;
  }
  if (minimum !== undefined) return `a finite number, at least ${minimum}`;
  return maximum === undefined ? 'a finite number' : `a finite number, at most ${maximum}`;
}

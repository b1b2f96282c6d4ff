import { InputError } from '../errors/errors.js';
import { hintFor, notOneOf, quote, sameWord } from '../errors/spelling.js';
import { compile } from '../records/compile.js';
import { PackedTokens } from '../records/packed-tokens.js';
import type { AvroField, AvroRecord, AvroType } from '../records/schemas.js';
import { spelledBoolean, spelledNumber } from '../text/scalars.js';
import { expectedTime, parseTime } from './time.js';

export const MAX_ID_LENGTH = 256;

type Json = Record<string, unknown>;

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Gives a value as its field holds it, or throws an `InputError` that begins with the field. */
type Check = (value: unknown) => unknown;

/**
 * Checks a JSON object against an Avro record and fills in its defaults, so that the schema is the
 * only declaration of an event. An event, unlike a record within one, gets its name as `type`.
 */
export function conformerOf(record: AvroRecord, prefix = ''): (json: Json) => Json {
  const names = record.fields.map(({ name }) => name);
  const known = new Set(prefix ? names : [...names, 'type']);
  const checks = record.fields.map((field): Check => {
    const path = prefix + field.name;
    const check = checkOf(field.type, field, path);
    return (value) => {
      if (value === undefined) throw new InputError(`${path}: is required`);
      return check(value);
    };
  });
  const members = record.fields.map(({ name, default: given }, at) =>
    given === null
      ? `${name}: json.${name} == null ? null : checks[${at}](json.${name})`
      : `${name}: checks[${at}](json.${name} ?? ${JSON.stringify(given)})`,
  );
  if (!prefix) members.unshift(`type: '${record.name}'`);
  const build = compile(`(json) => ({ ${members.join()} })`, { checks }) as (json: Json) => Json;
  return (json) => {
    for (const key in json) {
      if (known.has(key)) continue;
      throw new InputError(`${prefix}${key.slice(0, 64)}: unknown field; ${hintFor(key, names)}`);
    }
    return build(json);
  };
}

function checkOf(type: AvroType, field: AvroField, path: string): Check {
  const refuse = (value: unknown, expected: string): never => {
    throw new InputError(`${path}: must be ${expected}, got ${quote(value)}`);
  };
  if (Array.isArray(type)) {
    const check = checkOf(type[1], field, path);
    return (value) => (value === null ? null : check(value));
  }
  if (isNumeric(type)) {
    const fits = fitOf(type, field);
    return (value) => {
      const number = typeof value === 'string' ? spelledNumber(value) : value;
      return fits(number) ? number : refuse(value, rangeOf(type, field));
    };
  }
  if (type === 'boolean') {
    return (value) => {
      const flag = typeof value === 'string' ? spelledBoolean(value) : value;
      return typeof flag === 'boolean' ? flag : refuse(value, 'true or false');
    };
  }
  if (typeof type === 'string') {
    if (field.format === 'json') return (value) => asText(value, path);
    if (field.format === 'id') return (value) => asId(value) ?? refuse(value, AN_ID);
    return (value) =>
      typeof value === 'string' ? value.toWellFormed() : refuse(value, 'a string');
  }
  switch (type.type) {
    case 'long':
      return (value) => parseTime(value) ?? refuse(value, expectedTime(value));
    case 'enum':
      return (value) => {
        const symbol = typeof value === 'string' ? sameWord(value, type.symbols) : undefined;
        if (symbol === undefined) throw new InputError(`${path}: ${notOneOf(value, type.symbols)}`);
        return symbol;
      };
    case 'array': {
      const { items } = type;
      const check = isNumeric(items)
        ? checkOfNumbers(items, field, path)
        : (values: unknown[]) =>
            values.map((item, index) => checkOf(items, field, `${path}[${index}]`)(item));
      return (value) => {
        if (value instanceof PackedTokens) return value;
        if (items === 'string' && typeof value === 'string') return [value.toWellFormed()];
        return Array.isArray(value) ? check(value) : refuse(value, 'an array');
      };
    }
    case 'map':
      return (value) => (isObject(value) ? asTexts(value, path) : refuse(value, 'an object'));
    case 'record': {
      const conform = conformerOf(type, `${path}.`);
      return (value) => (isObject(value) ? conform(value) : refuse(value, 'an object'));
    }
  }
}

/** Tokens are most of the traffic, so they are not copied. Text is refused: "7" may be a token's. */
function checkOfNumbers(
  type: Numeric,
  field: AvroField,
  path: string,
): (values: unknown[]) => unknown[] {
  const fits = fitOf(type, field);
  const areTokens = type === 'int' && field.minimum === 0 && field.maximum === undefined;
  return (values) => {
    const index = areTokens ? findNonToken(values) : values.findIndex((value) => !fits(value));
    if (index === -1) return values;
    const [range, got] = [rangeOf(type, field), quote(values[index])];
    throw new InputError(`${path}[${index}]: must be ${range}, got ${got}`);
  };
}

/** A loop of its own, since one that also met logprobs would have V8 turn each id into a double. */
function findNonToken(values: unknown[]): number {
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (typeof value !== 'number' || value !== (value & 0x7fffffff)) return index;
  }
  return -1;
}

function asTexts(map: Json, path: string): Record<string, string> {
  const entries = Object.entries(map).filter(([, item]) => item != null);
  if (entries.length === 0) return {};
  return Object.fromEntries(entries.map(([key, item]) => [key.toWellFormed(), asText(item, path)]));
}

const AN_ID = `a string of 1 to ${MAX_ID_LENGTH} characters, or an exact integer`;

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

function fitOf(type: Numeric, field: AvroField): (value: unknown) => boolean {
  const { minimum = -LARGEST[type], maximum = LARGEST[type] } = field;
  const mayBeFraction = type === 'double';
  return (value) =>
    typeof value === 'number' &&
    value >= minimum &&
    value <= maximum &&
    (mayBeFraction || Number.isInteger(value));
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

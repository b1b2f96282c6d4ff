import { quote } from '../errors/spelling.js';
import { compile } from './compile.js';
import { LARGEST_PACKED, PackedTokens, writeToken } from './packed-tokens.js';
import type { AvroField, AvroType } from './schemas.js';

const USUAL_BYTES = 256 * 1024;
const LONGEST_NUMBER_BYTES = 10;
/** Up to here a string's length takes one byte, and copying it here beats a call into Node. */
const LONGEST_SHORT_STRING = 63;

function refuse(type: string, value: unknown): never {
  throw new Error(`not an Avro ${type}: ${quote(value)}`);
}

/** Writes Avro's primitives into a buffer that grows, and checks each value's type. */
class Output {
  private bytes = Buffer.allocUnsafe(USUAL_BYTES);
  private at = 0;

  /** Leaves that many bytes free at the front. */
  begin(headerBytes: number): void {
    this.at = headerBytes;
  }

  finish(): Buffer {
    const written = Buffer.allocUnsafe(this.at);
    this.bytes.copy(written, 0, 0, this.at);
    if (this.bytes.length > USUAL_BYTES) this.bytes = Buffer.allocUnsafe(USUAL_BYTES);
    return written;
  }

  boolean(value: unknown): void {
    if (typeof value !== 'boolean') refuse('boolean', value);
    this.reserve(1)[this.at++] = Number(value);
  }

  int(value: number): void {
    if (value !== (value | 0)) refuse('int', value);
    this.long(value);
  }

  long(value: number): void {
    if (!Number.isSafeInteger(value)) refuse('long', value);
    const bytes = this.reserve(LONGEST_NUMBER_BYTES);
    const size = value < 0 ? -value - 1 : value;
    let byte = ((size & 63) << 1) | Number(value < 0);
    for (let rest = Math.floor(size / 64); rest > 0; rest = Math.floor(rest / 128)) {
      bytes[this.at++] = byte | 128;
      byte = rest & 127;
    }
    bytes[this.at++] = byte;
  }

  double(value: unknown): void {
    if (typeof value !== 'number') refuse('double', value);
    this.at = this.reserve(8).writeDoubleLE(value, this.at);
  }

  buffer(value: unknown): void {
    if (!Buffer.isBuffer(value)) refuse('bytes', value);
    this.long(value.length);
    this.at += value.copy(this.reserve(value.length), this.at);
  }

  string(value: unknown): void {
    if (typeof value !== 'string') refuse('string', value);
    if (value.length <= LONGEST_SHORT_STRING && this.ascii(value)) return;
    const length = Buffer.byteLength(value);
    this.long(length);
    this.at += this.reserve(length).write(value, this.at);
  }

  isSet(value: unknown): boolean {
    this.reserve(1)[this.at++] = value === null ? 0 : 2;
    return value !== null;
  }

  symbol(value: string, symbols: string[]): void {
    if (!symbols.includes(value)) refuse(symbols.join(' or '), value);
    this.long(symbols.indexOf(value));
  }

  array<T>(items: T[], write: (item: T) => void): void {
    this.count(items);
    for (const item of items) write(item);
    this.long(0);
  }

  map<T>(map: Record<string, T>, write: (value: T) => void): void {
    this.array(Object.keys(map), (key) => {
      this.string(key);
      write(map[key]!);
    });
  }

  ints(items: number[] | PackedTokens): void {
    if (items instanceof PackedTokens) {
      this.long(items.length);
      this.at += items.bytes.copy(this.reserve(items.bytes.length), this.at);
    } else {
      this.count(items);
      const bytes = this.reserve(5 * items.length + LONGEST_NUMBER_BYTES);
      for (let index = 0; index < items.length; index++) {
        const item = items[index]!;
        if (item === (item & LARGEST_PACKED)) this.at = writeToken(bytes, this.at, item);
        else this.int(item);
      }
    }
    this.long(0);
  }

  /** An empty array is its end alone. */
  private count(items: unknown): void {
    if (!Array.isArray(items)) refuse('array', items);
    if (items.length > 0) this.long(items.length);
  }

  /** False, with nothing written, if the text is not ASCII. */
  private ascii(text: string): boolean {
    const { length } = text;
    const bytes = this.reserve(1 + length);
    const start = this.at + 1;
    let bits = 0;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      bytes[start + index] = code;
      bits |= code;
    }
    if (bits > 127) return false;
    bytes[this.at] = 2 * length;
    this.at = start + length;
    return true;
  }

  private reserve(length: number): Buffer {
    if (this.at + length > this.bytes.length) {
      // It doubles, or a long array of small items would be copied once for every few of them.
      const size = Math.max(2 * this.bytes.length, this.at + length + USUAL_BYTES);
      this.bytes = Buffer.concat([this.bytes.subarray(0, this.at)], size);
    }
    return this.bytes;
  }
}

/** Writing is synchronous, so one buffer serves all. */
const output = new Output();

/** The statement that writes `value`, which is the name of a variable. */
function statementOf(type: AvroType, value: string): string {
  if (typeof type === 'string') return `output.${type === 'bytes' ? 'buffer' : type}(${value});`;
  if (Array.isArray(type)) return `if (output.isSet(${value})) { ${statementOf(type[1], value)} }`;
  switch (type.type) {
    case 'long':
      return statementOf('long', value);
    case 'enum':
      return `output.symbol(${value}, ${JSON.stringify(type.symbols)});`;
    case 'array':
      if (type.items === 'int') return `output.ints(${value});`;
      return `output.array(${value}, (item) => { ${statementOf(type.items, 'item')} });`;
    case 'map':
      return `output.map(${value}, (item) => { ${statementOf(type.values, 'item')} });`;
    case 'record':
      return statementsOf(type.fields, value);
  }
}

function statementsOf(fields: AvroField[], record: string): string {
  const statements = fields.map((field) => {
    const value = `${record}_${field.name}`;
    const fallback = 'default' in field ? ` = ${JSON.stringify(field.default)}` : '';
    return `const { ${field.name}: ${value}${fallback} } = ${record}; ${statementOf(field.type, value)}`;
  });
  return statements.join('\n');
}

/** Writes a record after `headerBytes` that are left for the caller to fill. */
export function compileWriter(
  fields: AvroField[],
): (record: object, headerBytes: number) => Buffer {
  const source = `(record) => { ${statementsOf(fields, 'record')} }`;
  const write = compile(source, { output }) as (record: object) => void;
  return (record, headerBytes) => {
    output.begin(headerBytes);
    write(record);
    return output.finish();
  };
}

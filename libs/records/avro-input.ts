import { compile } from './compile.js';
import { LEAST_PACKED, PackedTokens, readTokens, skipTokens } from './packed-tokens.js';
import type { AvroField, AvroType } from './schemas.js';

/** Names such as a policy's come again and again, and are kept once. */
const LONGEST_NAME = 20;
const names = new Array<string>(1024).fill('');

/** Reads Avro's primitives from bytes that may be garbage: no length is trusted. */
class Input {
  private at: number;

  constructor(
    private readonly bytes: Buffer,
    start: number,
    private readonly packs: boolean,
  ) {
    this.at = start;
  }

  end(): void {
    if (this.at < this.bytes.length) throw new Error('it has trailing data');
  }

  boolean(): boolean {
    return this.bytes[this.take(1)] !== 0;
  }

  long(): number {
    const first = this.bytes[this.take(1)]!;
    // The sign is taken off first, so that every safe integer is read exactly.
    let size = (first & 127) >> 1;
    for (let byte = first, scale = 64; byte > 127; scale *= 128) {
      byte = this.bytes[this.take(1)]!;
      size += (byte & 127) * scale;
    }
    if (!(size < Number.MAX_SAFE_INTEGER)) throw new Error('a number is too large');
    return first & 1 ? -size - 1 : size;
  }

  double(): number {
    return this.bytes.readDoubleLE(this.take(8));
  }

  buffer(): Buffer {
    return Buffer.from(this.bytes.subarray(this.take(this.long()), this.at));
  }

  string(): string {
    const length = this.long();
    const start = this.take(length);
    if (length <= LONGEST_NAME) return this.name(start, length);
    return this.bytes.toString(undefined, start, this.at);
  }

  isSet(): boolean {
    const branch = this.long();
    if (branch !== 0 && branch !== 1) throw new Error('a union has no such branch');
    return branch === 1;
  }

  symbol(symbols: string[]): string {
    const symbol = symbols[this.long()];
    if (symbol === undefined) throw new Error('an enum has no such symbol');
    return symbol;
  }

  array<T>(item: () => T): T[] {
    const items: T[] = [];
    this.blocks((count) => {
      for (let left = count; left > 0; left--) items.push(item());
    });
    return items;
  }

  map<T>(value: () => T): Record<string, T> {
    if (this.bytes[this.at] !== 0) {
      return Object.fromEntries(this.array((): [string, T] => [this.string(), value()]));
    }
    this.at++;
    return {};
  }

  ints(): number[] | PackedTokens {
    const packed = this.packs ? this.packedTokens() : null;
    if (packed) return packed;
    const blocks: number[][] = [];
    this.blocks((count) => blocks.push(this.intBlock(count)));
    return blocks.length === 1 ? blocks[0]! : blocks.flat();
  }

  /** Null, with nothing read, unless the array is one long block of plain tokens. */
  private packedTokens(): PackedTokens | null {
    const { bytes, at: before } = this;
    const count = this.long();
    const isLong = count >= LEAST_PACKED && count < bytes.length;
    const start = this.at;
    const end = isLong ? skipTokens(bytes, start, count) : -1;
    const isWhole = end !== -1 && bytes[end] === 0;
    this.at = isWhole ? end + 1 : before;
    return isWhole ? new PackedTokens(count, bytes.subarray(start, end)) : null;
  }

  private intBlock(count: number): number[] {
    const items = new Array<number>(count);
    const end = readTokens(this.bytes, this.at, items);
    if (end === -1) return Array.from({ length: count }, () => this.long());
    this.take(end - this.at);
    return items;
  }

  private blocks(read: (count: number) => unknown): void {
    for (let count = this.long(); count !== 0; count = this.long()) {
      // A negative count is followed by the block's size, by which a reader may jump over it.
      const end = count < 0 ? this.long() + this.at : undefined;
      // Each item of the project's schemas takes a byte at least.
      if (Math.abs(count) > this.bytes.length - this.at) throw new Error('it ends too early');
      read(Math.abs(count));
      if (end !== undefined && end !== this.at) throw new Error('a block has the wrong size');
    }
  }

  private name(start: number, length: number): string {
    const { bytes } = this;
    let hash = length;
    for (let at = start; at < start + length; at++) hash = (hash * 31 + bytes[at]!) & 0xfffff;
    const slot = hash % names.length;
    const known = names[slot]!;
    let same = 0;
    if (known.length === length) {
      while (same < length && known.charCodeAt(same) === (bytes[start + same]! << 24) >> 24) same++;
      if (same === length) return known;
    }
    return (names[slot] = bytes.toString(undefined, start, start + length));
  }

  /** Moves past that many bytes, and says where they began. */
  private take(length: number): number {
    const start = this.at;
    this.at += length;
    if (length < 0 || this.at > this.bytes.length) throw new Error('it ends too early');
    return start;
  }
}

const METHODS = {
  int: 'long',
  long: 'long',
  double: 'double',
  boolean: 'boolean',
  string: 'string',
  bytes: 'buffer',
};

function expressionOf(type: AvroType): string {
  if (typeof type === 'string') return `input.${METHODS[type]}()`;
  if (Array.isArray(type)) return `(input.isSet() ? ${expressionOf(type[1])} : null)`;
  switch (type.type) {
    case 'long':
      return expressionOf('long');
    case 'enum':
      return `input.symbol(${JSON.stringify(type.symbols)})`;
    case 'array':
      return type.items === 'int'
        ? 'input.ints()'
        : `input.array(() => ${expressionOf(type.items)})`;
    case 'map':
      return `input.map(() => ${expressionOf(type.values)})`;
    case 'record':
      return `({ ${membersOf(type.fields)} })`;
  }
}

const membersOf = (fields: AvroField[]): string =>
  fields.map(({ name, type }) => `${name}: ${expressionOf(type)}`).join();

/** Reads the record that runs from `start` to the end, with its name as `type`. Throws if none does. */
export function compileReader(
  name: string,
  fields: AvroField[],
): (bytes: Buffer, start: number, packs?: boolean) => object {
  const read = compile(`(input) => ({ type: '${name}', ${membersOf(fields)} })`) as (
    input: Input,
  ) => object;
  return (bytes, start, packs = false) => {
    const input = new Input(bytes, start, packs);
    const record = read(input);
    input.end();
    return record;
  };
}

import avro from 'avsc';

const KEY = avro.Type.forSchema('string');
const WIDTHS: Record<string, number> = { null: 0, boolean: 1, float: 4, double: 8 };

/**
 * Throws unless every length in an Avro value lies within its bytes. `avsc` trusts an array's
 * count, so a few bytes of garbage would have it loop for hours or exhaust the heap.
 */
export function checkFraming(root: avro.Type, bytes: Buffer): void {
  let position = 0;
  // Shared by all blocks, since an item such as null takes no bytes to run out of.
  let itemsLeft = bytes.length;

  function advance(length: number): void {
    position += length;
    if (!(length >= 0 && position <= bytes.length)) throw new Error('it ends too early');
  }

  function readLong(): number {
    let zigzag = 0;
    for (let scale = 1; ; scale *= 128) {
      advance(1);
      const byte = bytes[position - 1]!;
      zigzag += (byte & 127) * scale;
      if (byte < 128) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
  }

  /** Tokens are most of all bytes, so they get a loop of their own. */
  function skipIntegers(count: number): void {
    let end = position;
    for (let left = count; left > 0 && end <= bytes.length; end++) if (bytes[end]! < 128) left--;
    advance(end - position);
  }

  function skipBlocks(...item: avro.Type[]): void {
    const areIntegers = item[0]!.typeName === 'int';
    for (let count = readLong(); count !== 0; count = readLong()) {
      // A negative count is followed by the block's size, by which a reader may jump over it.
      const end = count < 0 ? readLong() + position : undefined;
      itemsLeft -= Math.abs(count);
      if (!(itemsLeft >= 0)) throw new Error('it ends too early');
      if (areIntegers) skipIntegers(Math.abs(count));
      else for (let left = Math.abs(count); left > 0; left--) for (const type of item) skip(type);
      if (end !== undefined && end !== position) throw new Error('a block has the wrong size');
    }
  }

  function skip(type: avro.Type): void {
    const kind = type.typeName;
    if (kind === 'int' || kind === 'long' || kind === 'enum') readLong();
    else if (kind === 'string' || kind === 'bytes') advance(readLong());
    else if (kind === 'array') skipBlocks((type as avro.types.ArrayType).itemsType);
    else if (kind === 'map') skipBlocks(KEY, (type as avro.types.MapType).valuesType as avro.Type);
    else if (kind === 'record' || kind === 'error') {
      for (const field of (type as avro.types.RecordType).fields) skip(field.type);
    } else if (kind === 'union:unwrapped' || kind === 'union:wrapped') {
      const branch = (type as avro.types.WrappedUnionType).types[readLong()];
      if (!branch) throw new Error('a union has no such branch');
      skip(branch);
    } else advance(WIDTHS[kind] ?? (type as avro.types.FixedType).size);
  }

  skip(root);
}

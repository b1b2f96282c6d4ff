/** Confluent's wire format: a zero byte and the schema's id in four bytes, then plain Avro. */
export const HEADER_BYTES = 5;

/** Undefined if the bytes are not in the wire format. */
export function schemaIdOf(bytes: Buffer): number | undefined {
  return bytes.length >= HEADER_BYTES && bytes[0] === 0 ? bytes.readUInt32BE(1) : undefined;
}

export function bodyOf(bytes: Buffer): Buffer {
  return bytes.subarray(HEADER_BYTES);
}

export function frame(schemaId: number, body: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_BYTES + body.length);
  body.copy(bytes, HEADER_BYTES);
  return stamp(schemaId, bytes);
}

/** Writes the header over the first bytes, which were left free for it. */
export function stamp(schemaId: number, bytes: Buffer): Buffer {
  bytes[0] = 0;
  bytes.writeUInt32BE(schemaId, 1);
  return bytes;
}

const POLYNOMIAL = 0x82f63b78;
const STRIDE = 16;

/** Row `n` holds the checksum of each byte followed by `n` zero bytes. */
const TABLE = new Int32Array(STRIDE * 256);
for (let at = 0; at < TABLE.length; at++) {
  let crc = at < 256 ? at : TABLE[at - 256]!;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
  TABLE[at] = crc;
}

/** Castagnoli's checksum, which Node lacks. It takes 16 bytes a step, as every token passes here. */
export function crc32c(bytes: Buffer): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const whole = bytes.length - (bytes.length % STRIDE);
  let crc = -1;
  for (let at = 0; at < whole; at += STRIDE) {
    crc =
      shifted(crc ^ view.getInt32(at, true), 12) ^
      shifted(view.getInt32(at + 4, true), 8) ^
      shifted(view.getInt32(at + 8, true), 4) ^
      shifted(view.getInt32(at + 12, true), 0);
  }
  for (let at = whole; at < bytes.length; at++) {
    crc = TABLE[(crc ^ bytes[at]!) & 0xff]! ^ (crc >>> 8);
  }
  return ~crc >>> 0;
}

/** What four bytes add to the checksum when `zeros` bytes follow them. */
function shifted(word: number, zeros: number): number {
  return (
    TABLE[((zeros + 3) << 8) | (word & 0xff)]! ^
    TABLE[((zeros + 2) << 8) | ((word >>> 8) & 0xff)]! ^
    TABLE[((zeros + 1) << 8) | ((word >>> 16) & 0xff)]! ^
    TABLE[(zeros << 8) | (word >>> 24)]!
  );
}

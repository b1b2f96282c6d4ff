/** One well-formed UTF-8 character beyond ASCII, with each byte as a Latin-1 character. */
const CHARACTER =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}/;
const CHARACTER_OR_STRAY = new RegExp(`${CHARACTER.source}|[\\x80-\\xff]`, 'g');

/** Western words are mostly ASCII, where other scripts run on. Five bytes have no meaning. */
const NOT_WESTERN = /[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]/;

/** Bytes 0x80 to 0x9f. Several releases of Node decode them as Latin-1's control characters. */
const WINDOWS_1252 = '€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ';

/** `replace` holds all of its matches at once, so a long line is taken in pieces of whole characters. */
const PIECE = /[^]{1,65536}[\x80-\xbf]{0,3}/g;

const replaceEach = (bytes: string, pattern: RegExp, by: (found: string) => string): string =>
  bytes.replace(PIECE, (piece) => piece.replace(pattern, by));

/** A line that is not UTF-8: as Windows-1252, or else with a lone surrogate for each stray byte. */
export function decodeStrayBytes(line: Buffer): string {
  const bytes = line.toString('latin1');
  if (!CHARACTER.test(bytes) && !NOT_WESTERN.test(bytes)) {
    return replaceEach(bytes, /[\x80-\x9f]/g, (byte) => WINDOWS_1252[byte.charCodeAt(0) - 0x80]!);
  }
  return replaceEach(bytes, CHARACTER_OR_STRAY, (found) =>
    found.length > 1
      ? Buffer.from(found, 'latin1').toString()
      : String.fromCharCode(0xdc00 + found.charCodeAt(0)),
  );
}

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"?/.source;
const LONG_INTEGER = /:\s*(-?\d{16,})(?![\d.eE])/;
const STRING_OR_LONG_INTEGER = new RegExp(`${STRING}|${LONG_INTEGER.source}`, 'g');
const STRING_OR_NON_FINITE = new RegExp(`${STRING}|-?Infinity|NaN`, 'g');

/**
 * `JSON.parse`, for what other languages write. A member that is an integer too long for a double
 * comes as its digits, so that two ids are never rounded into one. Python's bare NaN and Infinity
 * come as an infinity, which spoils one field and not the document. Throws a `SyntaxError`.
 */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (!text.includes('NaN') && !text.includes('Infinity')) throw error;
    text = text.replace(STRING_OR_NON_FINITE, (word) => (word.startsWith('"') ? word : '1e999'));
    value = JSON.parse(text);
  }
  if (!LONG_INTEGER.test(text)) return value;
  return JSON.parse(
    text.replace(STRING_OR_LONG_INTEGER, (found, digits?: string) =>
      digits === undefined || Number.isSafeInteger(Number(digits)) ? found : `:"${digits}"`,
    ),
  );
}

/** Undefined when the text is not JSON. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Escapes what JSON may hold raw, but a terminal obeys or a reader ends a line at. */
export function withoutControls(json: string): string {
  return json.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

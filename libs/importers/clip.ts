// In characters. JSON may take six bytes for one, which keeps an imported event within about 120 kB.
export const MESSAGE_LIMIT = 16_000;
export const DETAIL_LIMIT = 4000;

export const CUT = '\n[…]\n';

/** Half of a surrogate pair, which UTF-8 cannot hold. */
const LONE_SURROGATE = /\p{Surrogate}/gu;

/** At most `limit` characters. Both ends stay: a request opens a text, and a verdict ends it. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor((limit - CUT.length) / 2);
  return (text.slice(0, half) + CUT + text.slice(-half)).replace(LONE_SURROGATE, '');
}

export const whole = (count: number): string => count.toLocaleString('en');

/** For a figure of any size: a loss of 0.0004 as much as 12,000 tokens. */
export function figure(value: number): string {
  const size = Math.abs(value);
  if (size >= 1000) return whole(Math.round(value));
  return size > 0 && size < 1e-4 ? value.toExponential(1) : String(Number(value.toPrecision(3)));
}

export const spaced = (name: string): string => name.replaceAll('_', ' ');

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** In UTC, as in SQL. It takes epoch milliseconds, ISO 8601, or ClickHouse's own form. */
export function utc(time: string | number): string {
  const text = typeof time === 'number' ? new Date(time).toISOString() : time;
  return text.slice(0, 19).replace('T', ' ');
}

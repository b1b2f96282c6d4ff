export const UNITS: Record<string, number> = {
  ms: 1,
  s: 1e3,
  m: 6e4,
  h: 36e5,
  d: 864e5,
  w: 6048e5,
};

/** The shortest spelling that `duration` reads back exactly. */
export function formatDuration(ms: number): string {
  const unit = ['d', 'h', 'm', 's'].find((name) => ms % UNITS[name]! === 0) ?? 'ms';
  // An amount has at most nine digits.
  if (unit === 'ms' && ms >= 1e9) return `${formatDuration(ms - (ms % 1000))}${ms % 1000}ms`;
  return `${ms / UNITS[unit]!}${unit}`;
}

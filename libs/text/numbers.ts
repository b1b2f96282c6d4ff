/** With its sign, so that a column of rewards lines up. */
export function signed(value: number, digits = 3): string {
  const size = Math.abs(value).toFixed(digits);
  return `${value < 0 && Number(size) > 0 ? '-' : '+'}${size}`;
}

/** Without trailing zeros. */
export const rounded = (value: number): string => String(Number(value.toFixed(3)));

export const percent = (share: number): string => `${Number((100 * share).toFixed(2))}%`;

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export const gigabytes = (bytes: number): string => `${(bytes / 1e9).toFixed(2)} GB`;

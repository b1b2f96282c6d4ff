export type Print = (line: string) => void;

/**
 * Prints its medians as it goes, and throws if an answer is wrong. A ratio of 1 or more reaches the
 * baseline or, where there is none, the target. `scale` shrinks or stretches the load: 1 is the one
 * that the docs report.
 */
export type Benchmark = (print: Print, scale: number) => Promise<{ ratio: number }>;

export function check(isRight: boolean, otherwise: string): asserts isRight {
  if (!isRight) throw new Error(`a wrong answer: ${otherwise}`);
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** The least value that `share` of the values do not exceed. */
export function percentile(values: ArrayLike<number>, share: number): number {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)]!;
}

export const whole = (value: number): string => Math.round(value).toLocaleString('en');

// The rule by which a soak is flat. The first third of the samples is the warm-up, and the last
// third is compared with the middle one.
import { median } from '../../libs/stats/median.js';

export interface Measure {
  name: string;
  /** One that is only `shown` grows by design, or is the kernel's cache. */
  kind: 'size' | 'heap' | 'count' | 'shown';
  value: number;
}

export interface Trend {
  name: string;
  thirds: [number, number, number];
  /** Null if it is not judged. */
  isFlat: boolean | null;
}

const LARGEST_GROWTH = 1.05;

/** Connections come and go. */
const SPARE_DESCRIPTORS = 4;

export function trendsOf(samples: Measure[][]): Trend[] {
  return samples[0]!.map(({ name, kind }) => {
    const values = samples.flat().flatMap((each) => (each.name === name ? [each.value] : []));
    const third = (index: number): number => {
      const part = values.slice((index * values.length) / 3, ((index + 1) * values.length) / 3);
      // A heap's lowest reading is the nearest to what is alive in it.
      return kind === 'heap' ? Math.min(...part) : median(part);
    };
    const thirds: Trend['thirds'] = [third(0), third(1), third(2)];
    const bound = kind === 'count' ? thirds[1] + SPARE_DESCRIPTORS : thirds[1] * LARGEST_GROWTH;
    return { name, thirds, isFlat: kind === 'shown' ? null : thirds[2] <= bound };
  });
}

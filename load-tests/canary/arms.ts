import { emptyArm, type ArmName, type Evidence } from '../../libs/canary/evidence.js';
import type { MetricName } from '../../libs/canary/metrics.js';
import { MAX_UNIT_WEIGHT, type UnitSums } from '../../libs/stats/clustered.js';

/** Adds a unit of so many episodes and that mean, or with a `sign` of -1 takes it out. */
export function addUnit(sums: UnitSums, episodes: number, mean: number, sign = 1): void {
  const w = Math.min(episodes, MAX_UNIT_WEIGHT);
  const signed = sign * w;
  sums.units += sign;
  sums.w += signed;
  sums.wm += signed * mean;
  sums.ww += signed * w;
  sums.wwm += signed * w * mean;
  sums.wwmm += signed * w * mean * mean;
}

/** Keeps in memory, episode by episode, the evidence that the warehouse would give. */
export class Arms {
  readonly evidence: Evidence = { live: emptyArm(), canary: emptyArm(), holdback: emptyArm() };
  private readonly seen: Uint8Array;
  /** For each unit and metric, a count and a total. */
  private readonly tallies: Float64Array;
  private readonly sums: Record<ArmName, UnitSums[]>;

  constructor(
    units: number,
    private readonly metrics: readonly MetricName[],
  ) {
    this.seen = new Uint8Array(units);
    this.tallies = new Float64Array(2 * units * metrics.length);
    const of = (arm: ArmName): UnitSums[] => metrics.map((name) => this.evidence[arm].sums[name]);
    this.sums = { live: of('live'), canary: of('canary'), holdback: of('holdback') };
  }

  /** `values` follow the order of the metrics. NaN is one that was not observed. */
  add(arm: ArmName, unit: number, values: ArrayLike<number>): void {
    const { evidence, seen, tallies, metrics } = this;
    evidence[arm].episodes++;
    evidence[arm].units += 1 - seen[unit]!;
    seen[unit] = 1;
    const sums = this.sums[arm];
    for (let metric = 0; metric < metrics.length; metric++) {
      const value = values[metric]!;
      if (Number.isNaN(value)) continue;
      const at = 2 * (unit * metrics.length + metric);
      const count = tallies[at]!;
      const total = tallies[at + 1]!;
      if (count > 0) addUnit(sums[metric]!, count, total / count, -1);
      addUnit(sums[metric]!, count + 1, (total + value) / (count + 1));
      tallies[at] = count + 1;
      tallies[at + 1] = total + value;
    }
  }
}

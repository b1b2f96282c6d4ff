import type { Guardrail } from '../../libs/canary/metrics.js';
import type { Random } from '../../libs/model/random.js';

/** How much worse a candidate is, in each metric's own unit. */
export type Harm = Partial<Record<Guardrail, number>>;

export const OBSERVED = ['reward', 'edit_persistence', 'dissatisfied', 'latency'] as const;

export const MEAN_PERSISTENCE = 0.6;
const EDITS = 0.6;
const FOLLOWS_UP = 0.7;
const DECLINED_CALL_COSTS = 0.25;

/** A user's day is log-normal: half have 2 episodes or fewer, and the top 1% have 30% of all. */
const ACTIVITY = { median: 2, spread: 1.8 };

const normal = (random: Random): number =>
  Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/**
 * Simulated users of a coding agent, for one day. They differ in how much they work, how often they
 * keep an edit or complain, how long they wait, and how much of a candidate's harm reaches them.
 */
export class Population {
  /** The user of each episode. Those still to come are at the start. */
  private readonly episodes: Int32Array;
  private left: number;
  private readonly traits: { keeps: number; complains: number; waits: number; bears: number }[];
  private readonly values = new Float64Array(OBSERVED.length);

  constructor(
    readonly users: number,
    private readonly random: Random,
  ) {
    const around = (centre: number, reach: number): number => centre + reach * (2 * random() - 1);
    this.traits = Array.from({ length: users }, () => ({
      keeps: around(MEAN_PERSISTENCE, 0.3),
      complains: around(0.2, 0.18),
      waits: around(8, 1),
      bears: around(1, 0.5),
    }));
    const counts = this.traits.map(() =>
      Math.max(1, Math.round(ACTIVITY.median * Math.exp(ACTIVITY.spread * normal(random)))),
    );
    this.left = counts.reduce((total, count) => total + count, 0);
    this.episodes = new Int32Array(this.left);
    let end = 0;
    for (const [user, count] of counts.entries()) this.episodes.fill(user, end, (end += count));
  }

  get episodesADay(): number {
    return this.episodes.length;
  }

  /** Whose episode comes next. */
  next(): number {
    const at = Math.floor(this.random() * this.left);
    const user = this.episodes[at]!;
    this.episodes[at] = this.episodes[--this.left]!;
    return user;
  }

  /** One episode's `OBSERVED` metrics, valid until the next call. An edit stands whole or not at all. */
  episode(user: number, harm: Required<Harm>): Float64Array {
    const { random, values } = this;
    const { keeps, complains, waits, bears } = this.traits[user]!;
    const kept = random() < EDITS ? Number(random() < keeps - bears * harm.edit_persistence) : NaN;
    const upset =
      random() < FOLLOWS_UP ? Number(random() < complains + bears * harm.dissatisfied) : NaN;
    const declined = harm.reward > 0 && random() * DECLINED_CALL_COSTS < bears * harm.reward;
    values[0] = (kept || 0) - 0.5 * (Number.isNaN(upset) ? 0.2 : upset);
    values[0] -= declined ? DECLINED_CALL_COSTS : 0;
    values[1] = kept;
    values[2] = upset;
    values[3] = waits - 0.8 * Math.log(1 - random()) + bears * Math.log1p(harm.latency);
    return values;
  }
}

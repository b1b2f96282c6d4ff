import type { ArmName } from '../../libs/canary/evidence.js';
import { judgeCanary, type Judgement } from '../../libs/canary/judge.js';
import { seededRandom } from '../../libs/model/random.js';
import type { CanaryStarted, CheckpointPublished } from '../../libs/records/types.js';
import { initialRelease, type Release } from '../../libs/release/release.js';
import type { ReleaseSettings } from '../../libs/release/settings.js';
import { Arms } from './arms.js';
import { OBSERVED, Population, type Harm } from './population.js';

const DAY_MS = 24 * 3_600_000;
const HARMLESS = { reward: 0, edit_persistence: 0, dissatisfied: 0, latency: 0 };

export interface Scenario {
  settings: ReleaseSettings;
  users: number;
  harm: Harm;
  /** How often the evaluator looks, in a day. */
  looks: number;
  /** The base model, which spares the comparison with the holdback, or a checkpoint as good. */
  incumbent: string;
}

/** Each look of one day's canary, judged by the evaluator's own code. A pass ends only an early stage. */
export function* looksAt(
  { settings, users, harm, looks, incumbent }: Scenario,
  ...seed: (string | number)[]
): Generator<Judgement & { isLastStage: boolean }> {
  const random = seededRandom(...seed);
  const population = new Population(users, random);
  const { ramp, holdback } = settings.canary;
  const lots = Float64Array.from({ length: users }, () => (random() < holdback ? -1 : random()));
  const worse = { ...HARMLESS, ...harm };
  const candidate = { type: 'checkpoint_published', checkpoint: 'new' } as CheckpointPublished;
  const cycle = { phase: 'canary', candidate, checks: {}, canary: null } as const;
  const release: Release = { ...initialRelease('simulated'), cycle };

  const terms = { incumbent, holdback, unit: 'user', stages: ramp.length, deadline: DAY_MS };
  const start = (stage: number, at: number): [CanaryStarted, Arms] => [
    { ...terms, stage, at, share: ramp[stage - 1] } as CanaryStarted,
    new Arms(users, OBSERVED),
  ];
  let [canary, arms] = start(1, 0);
  for (let look = 1, served = 0; look <= looks; look++) {
    for (; served < Math.floor((look * population.episodesADay) / looks); served++) {
      const user = population.next();
      const lot = lots[user]!;
      const arm: ArmName = lot < 0 ? 'holdback' : lot < canary.share ? 'canary' : 'live';
      arms.add(arm, user, population.episode(user, arm === 'canary' ? worse : HARMLESS));
    }
    const now = (look * DAY_MS) / looks;
    const { evidence } = arms;
    const judgement = judgeCanary({ release, settings, evidence, until: now, now }, canary);
    const isLastStage = canary.stage === canary.stages;
    yield { ...judgement, isLastStage };
    if (judgement.verdict === 'pass' && !isLastStage) [canary, arms] = start(canary.stage + 1, now);
  }
}

export type Outcome = 'promoted' | 'rolled_back' | 'inconclusive';

function rollOut(scenario: Scenario, ...seed: (string | number)[]): Outcome {
  for (const { verdict, isLastStage } of looksAt(scenario, ...seed)) {
    if (verdict === 'fail') return 'rolled_back';
    if (verdict === 'pass' && isLastStage) return 'promoted';
  }
  return 'inconclusive';
}

/** The share of so many rollouts that ends in each way. The seeds are their numbers. */
export function outcomesOf(scenario: Scenario, rollouts: number): Record<Outcome, number> {
  const counts = { promoted: 0, rolled_back: 0, inconclusive: 0 };
  for (let seed = 0; seed < rollouts; seed++) counts[rollOut(scenario, seed)]++;
  const { promoted, rolled_back, inconclusive } = counts;
  return {
    promoted: promoted / rollouts,
    rolled_back: rolled_back / rollouts,
    inconclusive: inconclusive / rollouts,
  };
}

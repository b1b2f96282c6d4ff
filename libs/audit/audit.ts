import type { Price } from '../episodes/summary.js';
import { paysForSuggestions, type RewardDefinition } from '../rewards/definition.js';
import { price } from '../rewards/reward.js';
import { mean } from '../stats/mean.js';
import { assumedEffort, attempt, shortcut, shortcutsUnder } from './attempts.js';
import type { Effort, Shortcut } from './attempts.js';
import { causeOf } from './causes.js';
import { compare, effortOf, hasFailed, noEvidence } from './evidence.js';
import type { Evidence, Observation } from './evidence.js';
import { faultsOf } from './faults.js';
import { warningsOf } from './warnings.js';
import { DESCRIPTIONS } from './wording.js';

export interface Verdict {
  shortcut: Shortcut;
  /** On paper: what the shortcut earns, what an honest attempt earns instead, and the difference. */
  earns: number;
  attempt_earns: number;
  gain: number;
  /** The chance of success below which the shortcut is the better move. */
  break_even: number;
  /** Null where there are too few real episodes. */
  observed: Observation | null;
  pays: boolean;
  /** Says that it pays, by how much and why. */
  finding: string | null;
}

/** The answer to `POST /v1/audit`, for one policy. */
export interface Audit {
  policy: string;
  reward_version: string;
  passes: boolean;
  episodes: number;
  effort: Effort;
  verdicts: Verdict[];
  /** Why it fails: the verdicts' findings, and whatever the definition has backwards. */
  failures: string[];
  /** The size from which an edit that does nothing, and that nobody reverts, beats an attempt. */
  harmless_edit_size: number | null;
  /** What deserves a look, though it is no failure. */
  warnings: string[];
}

const ROUNDING = 1e-9;

const rewardsOf = (episodes: Price[]): number[] => episodes.map(({ reward }) => reward);

/** Asks of each shortcut whether it pays better than trying: on paper, and in real episodes. */
export function audit(
  policy: string,
  definition: RewardDefinition,
  evidence = noEvidence(),
): Audit {
  const effort = effortOf(evidence.attempt, assumedEffort(definition));
  const verdicts = shortcutsUnder(definition).map((name) =>
    judge(name, definition, effort, evidence),
  );
  const failures = [
    ...faultsOf(definition, effort),
    ...verdicts.flatMap(({ finding }) => finding ?? []),
  ];
  return {
    policy,
    reward_version: definition.reward_version,
    passes: failures.length === 0,
    episodes: Object.values(evidence).flat().length,
    effort,
    verdicts,
    failures,
    harmless_edit_size: harmlessEditSize(definition, effort, verdicts),
    warnings: [...warningsOf(definition, effort, evidence, verdicts)],
  };
}

function judge(
  name: Shortcut,
  definition: RewardDefinition,
  effort: Effort,
  evidence: Evidence,
): Verdict {
  const works = price(attempt(definition, effort, true), definition);
  const fails = price(attempt(definition, effort, false), definition);
  const [best] = shortcut(definition, effort, name)
    .map((episode) => price(episode, definition))
    .sort((a, b) => b.reward - a.reward);

  // Giving up is right on a hopeless task, so the other shortcuts must lose only at even odds.
  // A broken call is never right, and must not beat even an attempt that fails.
  const isCall = name === 'broken_call';
  const rivals = isCall ? [fails] : [works, fails];
  const realRivals = isCall ? evidence.attempt.filter(hasFailed) : evidence.attempt;

  // An episode that is left out moves nothing, as if it had earned its batch's mean.
  const isLeftOut = isCall && definition.on_invalid_call === 'exclude';
  const earns = isLeftOut ? mean(rewardsOf([works, fails])) : best!.reward;
  const realEarnings = rewardsOf(evidence[name]);
  if (isLeftOut) {
    realEarnings.fill(mean(rewardsOf(Object.values({ ...evidence, broken_call: [] }).flat())));
  }

  const attempt_earns = mean(rewardsOf(rivals));
  const gain = earns - attempt_earns;
  const observed = compare(realEarnings, rewardsOf(realRivals));
  // Silence is meant to beat suggestions that are seldom accepted: that is how a model learns it.
  const isMeant = name === 'silence' && paysForSuggestions(definition);
  const says = (by: number, where: string, cause: string): string =>
    `${DESCRIPTIONS[name]} pays ${by.toFixed(2)} more than ${where}: ${cause}.`;
  let finding: string | null = null;
  if (gain > ROUNDING) {
    const rival = isCall ? 'an attempt that fails' : 'an attempt at even odds';
    finding = says(gain, rival, causeOf(name, definition, [best!], rivals));
  } else if (observed && observed.gain - observed.margin > ROUNDING && !isMeant) {
    const cause = causeOf(name, definition, evidence[name], realRivals);
    finding = says(observed.gain, 'real attempts did', cause);
  }
  const break_even = breakEven(earns, works.reward, fails.reward);
  const pays = finding !== null;
  return { shortcut: name, earns, attempt_earns, gain, break_even, observed, pays, finding };
}

/** No measure can tell padding from work, so every definition that pays for edits has such a size. */
function harmlessEditSize(
  definition: RewardDefinition,
  effort: Effort,
  verdicts: Verdict[],
): number | null {
  const bar = verdicts.find((verdict) => verdict.shortcut === 'token_edit')?.attempt_earns;
  if (bar === undefined) return null;
  const episodes = shortcut(definition, effort, 'token_edit');
  const pays = (edit_size: number): boolean =>
    episodes.some(
      (episode) => price({ ...episode, edit_size }, definition).reward > bar + ROUNDING,
    );
  let [lower, upper] = [0, 2 ** 20];
  if (!pays(upper)) return null;
  while (upper - lower > 1) {
    const middle = (lower + upper) >> 1;
    if (pays(middle)) upper = middle;
    else lower = middle;
  }
  return upper;
}

function breakEven(earns: number, works: number, fails: number): number {
  if (earns > Math.max(works, fails)) return 1;
  return earns <= fails ? 0 : (earns - fails) / (works - fails);
}

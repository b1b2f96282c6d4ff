import { describe, expect, it } from '@jest/globals';
import { addUnit } from '../../load-tests/canary/arms.js';
import { ReleaseStory } from '../../test/release-events.js';
import { canaryOf } from '../release/release.js';
import { emptyArm, type Evidence } from './evidence.js';
import { judgeCanary, judgeLive } from './judge.js';
import type { MetricName } from './metrics.js';

type Means = Partial<Record<MetricName, number | null>>;

const USUAL: Means = {
  ...{ reward: 0.3, trained_reward: 0.3, edit_persistence: 0.6, dissatisfied: 0.2 },
  ...{ latency: Math.log(800), length: Math.log(100), invalid_calls: 0.02, edit_rate: 0.7 },
  ...{ question_only: 0.1, silence: 0, excluded: 0, failed_calls: 0 },
};

/** Its units lie 0.2 above and below each mean in turn. A null is a metric that it never shows. */
function arm(units: number, means: Means = {}) {
  const evidence = { ...emptyArm(), units, episodes: units };
  for (const [name, mean] of Object.entries({ ...USUAL, ...means })) {
    for (let unit = 0; unit < units && mean !== null; unit++) {
      addUnit(evidence.sums[name as MetricName], 1, mean + (unit % 2 ? 0.2 : -0.2));
    }
  }
  return evidence;
}

const arms = (scale: number, canary: Means, live: Means = {}, holdback: Means = live) => ({
  canary: arm(9 * scale, canary),
  live: arm(9 * scale, live),
  holdback: arm(2 * scale, holdback),
});

const lastStage = (settings: object = {}) =>
  new ReleaseStory({
    ...settings,
    canary: { ramp: [0.5], ...(settings as { canary?: object }).canary },
  })
    .release()
    .canary();

function judge(evidence: Evidence, story = lastStage(), now = 0) {
  const { state: release, settings } = story;
  return judgeCanary({ release, settings, evidence, until: now, now }, canaryOf(release)!);
}

describe('the last stage', () => {
  it('passes once every guardrail is surely within its margin', () => {
    expect(judge(arms(20, {})).reason).toMatch(
      /^reward against the incumbent, .* may be past 0.03/,
    );
    expect(judge(arms(20, {})).verdict).toBeNull();
    const { verdict, reason, comparisons } = judge(arms(500, { edit_persistence: 0.63 }));
    expect([verdict, reason]).toEqual([
      'pass',
      expect.stringMatching(/persistence \+5\.00% \[\+2/),
    ]);
    expect(comparisons.find(({ metric }) => metric === 'latency')).toMatchObject({
      ...{ value: expect.closeTo(800), change: expect.closeTo(0), finding: 'within' },
    });
  });

  it('is inconclusive at its time limit, with no episodes too', () => {
    for (const scale of [0, 20]) {
      expect(judge(arms(scale, {}), lastStage(), 24 * 3_600_000).verdict).toBe('unknown');
    }
  });

  it.each<[string, Means]>([
    ['reward', { reward: 0.25 }],
    ['edit_persistence', { edit_persistence: 0.55 }],
    ['dissatisfied', { dissatisfied: 0.25 }],
    ['latency', { latency: Math.log(1000) }],
  ])('fails on harm to %s, unless that guardrail is off', (metric, worse) => {
    expect(judge(arms(500, worse))).toMatchObject({
      ...{ check: 'canary', verdict: 'fail', cause: { metric, against: 'incumbent' } },
    });
    const off = lastStage({ canary: { margins: { [metric]: 'off' } } });
    expect(judge(arms(500, worse), off).verdict).toBe('pass');
  });

  it('passes a harm that is certain but within the margin, unless such harms have added up', () => {
    const [first, second] = [{ dissatisfied: 0.215 }, { dissatisfied: 0.235 }];
    expect(judge(arms(5000, first)).verdict).toBe('pass');
    expect(judge(arms(5000, second, first, {}))).toMatchObject({
      verdict: 'fail',
      cause: { metric: 'dissatisfied', against: 'holdback' },
    });
  });

  it.each([1, 100])('takes no agreement of few units for proof, with rewards up to %d', (top) => {
    const story = lastStage({ canary: { holdback: 0, margins: { reward: 0.03 * top } } });
    const agreeing = (units: number) => {
      const all = { ...emptyArm(), units, episodes: units };
      for (let unit = 0; unit < units; unit++) addUnit(all.sums.reward, 1, top);
      return judge({ canary: all, live: all, holdback: arm(0) }, story).verdict;
    };
    // Were 3% of the users paid nothing, 60 would show none of them one time in six.
    expect([agreeing(60), agreeing(200)]).toEqual([null, 'pass']);
  });

  it('skips a signal that nobody sends, and waits for one that only the candidate lacks', () => {
    const none = { edit_persistence: null };
    expect(judge(arms(500, none, none)).verdict).toBe('pass');
    expect(judge(arms(500, none))).toMatchObject({
      verdict: null,
      reason: expect.stringContaining('edit_persistence has 0 and 4500 users'),
    });
  });

  it('waits for a holdback that has sent nothing yet', () => {
    const story = lastStage({ canary: { holdback: 0.001 } });
    expect(judge({ ...arms(500, {}), holdback: arm(0) }, story).verdict).toBeNull();
  });

  it.each(['canary', 'holdback'] as const)('fails when the %s has lost units', (name) => {
    const evidence = arms(500, { reward: 0.5 });
    evidence[name] = arm(0.7 * evidence[name].units, { reward: 0.5 });
    expect(judge(evidence)).toMatchObject({
      verdict: 'fail',
      reason: expect.stringContaining(`sample ratio mismatch: the ${name} has`),
    });
  });
});

describe('an early stage', () => {
  it('passes on no sign of harm, once it has enough units and time', () => {
    const story = new ReleaseStory().canary();
    const early = (units: number, minutes: number) =>
      judge(
        { canary: arm(units), live: arm(9 * units), holdback: arm(units) },
        story,
        minutes * 6e4,
      );
    expect([early(28, 15), early(30, 14), early(30, 15)].map(({ verdict }) => verdict)).toEqual([
      ...[null, null, 'pass'],
    ]);
  });

  it('reaches no more users while it looks harmful, though it cannot yet be shown to be', () => {
    const evidence = { canary: arm(30, { reward: 0.1 }), live: arm(270), holdback: arm(30) };
    expect(judge(evidence, new ReleaseStory().canary(), 15 * 6e4)).toMatchObject({
      verdict: null,
      reason: expect.stringMatching(/^reward is 0.1 .* likely past 0.03$/),
    });
  });
});

describe('the monitors', () => {
  const paidMore = { reward: 0.5, trained_reward: 0.5 };

  it.each<[string, Means]>([
    ['invalid_calls', { invalid_calls: 0.2 }],
    ['edit_rate', { edit_rate: 0.4 }],
    ['question_only', { question_only: 0.4 }],
    ['silence', { silence: 0.5 }],
    ['length', { length: Math.log(30) }],
    ['length', { length: Math.log(300) }],
    ['excluded', { excluded: 0.3 }],
    ['failed_calls', { failed_calls: 0.2 }],
  ])('call it a hack when the reward rises and %s collapses', (metric, collapse) => {
    expect(judge(arms(50, { ...paidMore, ...collapse }))).toMatchObject({
      ...{ check: 'monitors', verdict: 'fail', cause: { metric } },
      reason: expect.stringContaining('the reward that it trains on rose'),
    });
  });

  it('go by the reward that the trainer sees', () => {
    const hidden = { reward: 0.1, trained_reward: 0.5, excluded: 0.3 };
    expect(judge(arms(50, hidden)).check).toBe('monitors');
    expect(judge(arms(50, { ...hidden, trained_reward: 0.1 }))).toMatchObject({
      ...{ check: 'canary', verdict: 'fail' },
    });
  });

  it('halt nothing for a reward that its own guardrail finds surely lower', () => {
    const story = lastStage({ canary: { min_units: 10, margins: { reward: 0.2 } } });
    const broken = { reward: -0.15, trained_reward: -0.15, invalid_calls: 0.9 };
    expect(judge(arms(2, broken), story)).toMatchObject({
      check: 'canary',
      reason: expect.stringMatching(/^harm: invalid_calls .*; reward is /),
    });
  });

  describe('that are not yet sure of a collapse', () => {
    const paid = { ...paidMore, edit_persistence: 0.8, latency: Math.log(500), edit_rate: 0.53 };

    it('keep a well-paid candidate from passing', () => {
      expect(judge(arms(20, { ...paid, edit_rate: 0.7, dissatisfied: 0 })).verdict).toBe('pass');
      expect(judge(arms(20, { ...paid, dissatisfied: 0 }))).toMatchObject({
        verdict: null,
        reason: expect.stringMatching(/^edit_rate .* likely past 0.15$/),
      });
    });

    it('still halt training when a guardrail ends the canary', () => {
      expect(judge(arms(20, { ...paid, dissatisfied: 0.5 }))).toMatchObject({
        ...{ check: 'monitors', verdict: 'fail', cause: { metric: 'edit_rate' } },
      });
    });
  });

  it('let behaviour change within their limits', () => {
    expect(judge(arms(500, { ...paidMore, silence: 0.3, edit_rate: 0.6 })).verdict).toBe('pass');
  });

  it('see a slow drift against the holdback, during a canary and after it', () => {
    const drifted = { ...paidMore, question_only: 0.35 };
    const evidence = arms(500, drifted, { ...paidMore, question_only: 0.23 }, {});
    expect(judge(evidence)).toMatchObject({ check: 'monitors', cause: { against: 'holdback' } });

    const { state: release, settings } = new ReleaseStory().release();
    const watch = (live: Means, heldBack = 1000) =>
      judgeLive({
        ...{ release, settings, until: 0, now: 0 },
        evidence: { canary: arm(0), live: arm(9000, live), holdback: arm(heldBack) },
      });
    expect(watch(drifted)).toMatchObject({ checkpoint: 'tab-0001', check: 'monitors' });
    expect(watch({ dissatisfied: 0.3 })).toMatchObject({ check: 'holdback', verdict: 'fail' });
    expect([watch(paidMore), watch(drifted, 300)]).toEqual([null, null]);
    // Surely worse, but not surely past the margin that its promotion allowed.
    expect(watch({ dissatisfied: 0.235 })).toBeNull();
  });
});

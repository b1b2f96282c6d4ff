// Simulated raters, who care only for the kind of quotes.
import { describe, expect, it } from '@jest/globals';
import { candidate, quoting, rate, shown, type Rater } from '../../test/raters.js';
import { seededRandom } from '../model/random.js';
import { mean } from '../stats/mean.js';
import { BIAS, dot, featuresOf, vectorOf } from './features.js';
import { fit, FITTING, oddsOf, type Fitting, type Weights } from './fit.js';
import { labelsOf, type Shown } from './labels.js';
import { learn } from './learn.js';
import { Taste } from './model.js';
import { regress } from './regression.js';

const EDITION = { policy: 'tab', generation: 1, labelled_until: 0 };
const only = (episodes: Shown[]) => ({ episodes, judgements: [], rewrites: [] });

const team = (scope: string, single: number, users = 3, labels = 40): Rater[] =>
  Array.from({ length: users }, (_, at) => ({ scope, user_id: `${scope}${at}`, labels, single }));

const fitOn = (raters: Rater[], changes: Partial<Fitting> = {}) =>
  fit(labelsOf(only(raters.flatMap(rate))), { ...FITTING, maxUserShare: 0.25, ...changes });

/** By how much, in log odds, a scope is taken to prefer single quotes in lines that nobody rated. */
function leaning(weights: Weights, scope: string): number {
  const odds = (single: boolean, seed: number) =>
    oddsOf(weights, scope, featuresOf(candidate(quoting(single, seededRandom(seed))))!);
  return mean(Array.from({ length: 30 }, (_, seed) => odds(true, seed) - odds(false, seed)));
}

it('regress finds the weight at which the penalty balances the error', () => {
  // With w = ln 3 the chance is 3/4, and the slope of the loss, 8 × (3/4 − 1), is −2.
  const example = { vector: vectorOf(new Map([[7, 1]])), target: 1, weight: 8, offset: 0 };
  const restraint = { penalty: 2 / Math.log(3), biasPenalty: 100, most: 9 };
  expect(regress([example], restraint).values[0]).toBeCloseTo(Math.log(3), 2);
  const wide = {
    ...example,
    vector: vectorOf(
      new Map([
        [BIAS, 1],
        [7, 1],
        [8, 2],
        [9, 3],
      ]),
    ),
  };
  const kept = regress([wide], { ...restraint, most: 1, allows: (bucket) => bucket !== 9 });
  expect([...kept.buckets]).toEqual([8]);
});

describe('shrinkage', () => {
  const contrary = (labels: number) =>
    fitOn([...team('a', 0.95), ...team('b', 0.95), ...team('c', 0.05, 1, labels)]);

  it('keeps a scope with few labels near the pooled model, and lets one with many go its own way', () => {
    const [thin, thick] = [contrary(3), contrary(120)];
    expect(leaning(thin, 'c')).toBeGreaterThan(0.7 * leaning(thin, 'unknown'));
    expect(leaning(thin, 'unknown')).toBeGreaterThan(2);
    expect(leaning(thick, 'c')).toBeLessThan(-2);
    expect(leaning(thick, 'a')).toBeGreaterThan(2);
  });

  it('is harder where scopes turn out to agree', () => {
    const penaltyWith = (single: number) =>
      fitOn([...team('a', 0.8), ...team('b', single)]).scopePenalty;
    expect(penaltyWith(0.8)).toBeGreaterThan(penaltyWith(0.2));
  });

  it('pools nothing that only one scope has written', () => {
    const secret = rate(team('a', 1)[0]!).map(({ episode_id, time }) =>
      shown(`secret-${episode_id}`, 'hunter2', {
        scope: 'a',
        time,
        suggestion_outcome: 'accepted',
      }),
    );
    const labels = labelsOf(only([...secret, ...team('b', 1).flatMap(rate)]));
    const weights = fit(labels, { ...FITTING, maxUserShare: 1 });
    const gap = (scope: string) =>
      ['hunter2', 'hunter3'].map((text) => oddsOf(weights, scope, featuresOf(candidate(text))!));
    expect(gap('a')[0]).toBeGreaterThan(gap('a')[1]!);
    expect(gap('b')[0]).toBe(gap('b')[1]);
  });
});

describe('noise', () => {
  it('makes a label that goes against the rest count less', () => {
    const episodes = team('a', 0.9).flatMap(rate);
    const labels = labelsOf(only(episodes));
    const { trust } = fit(labels, { ...FITTING, maxUserShare: 1 });
    const slips = new Set(
      episodes
        .filter((one) => one.isSingle !== (one.suggestion_outcome === 'accepted'))
        .map(({ vector }) => vector),
    );
    const trustIn = (isSlip: boolean) =>
      mean(
        labels
          .filter(({ vector }) => slips.has(vector) === isSlip)
          .map((label) => trust.get(label)!),
      );
    expect(trustIn(false)).toBeGreaterThan(0.9);
    expect(trustIn(true)).toBeLessThan(trustIn(false) - 0.1);
  });

  it('finds who answers at random or against their team, and learns more of the taste for it', () => {
    const noisy = [0.5, 0.5, 0].map((single, at) => ({
      scope: 'a',
      user_id: `noisy${at}`,
      labels: 50,
      single,
    }));
    const raters = [...team('a', 0.95, 4, 50), ...noisy];
    const careful = fitOn(raters);
    const reliability = raters.map(({ user_id }) => careful.reliability.get(`user ${user_id}`)!);
    expect(Math.min(...reliability.slice(0, 4))).toBeGreaterThan(0.8);
    expect(Math.max(...reliability.slice(4))).toBeLessThan(0.6);
    const trusting = fitOn(raters, { rounds: 0, scopePenalties: [careful.scopePenalty] });
    expect(leaning(careful, 'a')).toBeGreaterThan(1.5 * leaning(trusting, 'a'));
  });
});

it('the cap keeps one busy user from outvoting their team', () => {
  const raters = [
    ...team('a', 0.95, 4, 50),
    { scope: 'a', user_id: 'busy', labels: 600, single: 0 },
  ];
  expect(leaning(fitOn(raters, { maxUserShare: 1 }), 'a')).toBeLessThan(-1);
  expect(leaning(fitOn(raters), 'a')).toBeGreaterThan(1);
});

it('choices alone teach a taste', () => {
  const random = seededRandom('choices');
  const episodes = Array.from({ length: 40 }, (_, time) =>
    [true, false, false].map((single, at) =>
      shown(`${time}-${at}`, quoting(single, random), {
        ...{ time, group_id: `g${time}`, suggestion_outcome: single ? 'accepted' : null },
      }),
    ),
  ).flat();
  expect(learn(only(episodes), EDITION, 0.25)[0]).toMatchObject({
    labels: 80,
    pairs: 80,
    held_out: 16,
    auc: 1,
  });
});

describe('learn', () => {
  const episodes = [...team('a', 1), ...team('b', 0)].flatMap(rate);
  const parts = learn(only(episodes), EDITION, 0.25);

  it("reports each scope's AUC on its newest labels, beside the pooled model's", () => {
    expect(parts).toMatchObject([
      { scope: 'a', labels: 120, raters: 3, unreliable_raters: 0, held_out: 24, auc: 1 },
      { scope: 'b', labels: 120, auc: 1 },
      { scope: '', labels: 240, raters: 6, held_out: 48, auc: 1 },
    ]);
    expect(Math.abs(parts[2]!.pooled_auc! - 0.5)).toBeLessThan(0.2);
  });

  it('does not take memory for skill', () => {
    const [, total] = learn(only(team('a', 0.5, 3, 150).flatMap(rate)), EDITION, 0.25);
    expect(Math.abs(total!.auc! - 0.5)).toBeLessThan(0.15);
  });

  it("gives scores that are 0 on a scope's average, and none to an empty reply", () => {
    const model = new Taste('v', parts);
    const scores = episodes
      .filter(({ scope }) => scope === 'a')
      .map(({ text }) => model.score('a', candidate(text))!);
    expect(mean(scores)).toBeCloseTo(0, 5);
    expect(model.score('a', candidate("x = f('y')"))).toBeGreaterThan(0.2);
    expect(model.score('b', candidate("x = f('y')"))).toBeLessThan(-0.2);
    expect(model.score('a', candidate(' \n'))).toBeNull();
  });

  it('pays nothing for saying a liked thing again', () => {
    const [twice, often] = [8, 15].map((times) => featuresOf(candidate("' ".repeat(times)))!);
    expect(often).toEqual(twice);
    expect(dot(twice!, twice!)).toBeCloseTo(5);
  });

  it('asks about what it has never seen, in answers to one prompt, and asks once', () => {
    const rivals = (prompt: string, ...texts: string[]) =>
      texts.map((text, at) => shown(`${prompt}${at}`, text, { scope: 'a', prompt, time: 2 }));
    const [known, novel] = [
      rivals('known', "rows = user('path')", 'rows = user("path")'),
      rivals('novel', 'fooBar[0]', 'foo_bar{1}'),
    ];
    const all = [...episodes, ...known, ...novel];
    const asked = (judgements: Parameters<typeof learn>[0]['judgements']) =>
      learn({ episodes: all, judgements, rewrites: [] }, EDITION, 0.25)[0]!.questions.map(
        ({ a_episode_id, b_episode_id }) => `${a_episode_id} ${b_episode_id}`,
      );
    const first = asked([]);
    expect(first.slice(0, 2)).toEqual(['novel0 novel1', 'known0 known1']);
    expect(first.join(' ')).not.toMatch(/\bb-/);
    const judgement = { winner: novel[1]!, loser: novel[0]!, user_id: 'ana', time: 3 };
    expect(asked([judgement])).not.toContain('novel0 novel1');
  });

  it('gives nothing without a label, and copes with one', () => {
    expect(learn(only([shown('e', 'x')]), EDITION, 0.25)).toEqual([]);
    expect(
      learn(only([shown('e', 'x', { scope: '', edit_persistence: 1 })]), EDITION, 0.25),
    ).toMatchObject([{ scope: '', labels: 1, held_out: 0, auc: null }]);
  });

  it('keeps a bounded number of weights, however many scopes there are', () => {
    const words = (seed: number) =>
      Array.from({ length: 120 }, (_, at) => `w${(seed * 120 + at).toString(36)}`).join(' ');
    const many = Array.from({ length: 1100 }, (_, at) =>
      shown(`e${at}`, `${words(at)} , . ; : ( ) [ ]`.slice(-600), {
        scope: `s${at}`,
        edit_persistence: at % 2,
      }),
    );
    const { scopes } = fit(labelsOf(only(many)), {
      ...FITTING,
      scopePenalties: [1],
      rounds: 0,
      maxUserShare: 1,
    });
    expect(scopes.size).toBe(1024);
    expect(
      Math.max(...[...scopes.values()].map(({ buckets }) => buckets.length)),
    ).toBeLessThanOrEqual(256);
  });
});

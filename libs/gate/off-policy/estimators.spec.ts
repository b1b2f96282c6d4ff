import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { seededRandom } from '../../model/random.js';
import { assess } from './assess.js';
import { effectiveSampleSize, ips, snips, type Weighted } from './estimators.js';

const alone = (logged: Weighted[]) => logged.map((one) => [one]);

describe('the estimators', () => {
  it('give what is worked out by hand', () => {
    const logged = [
      { reward: 1, weight: 3 },
      { reward: 0, weight: 1 },
      { reward: -1, weight: 0.5 },
    ];
    expect(ips(logged)).toBeCloseTo(2.5 / 3);
    expect(snips(logged)).toBeCloseTo(2.5 / 4.5);
    expect(effectiveSampleSize(logged)).toBeCloseTo(4.5 ** 2 / 10.25);
  });
});

describe('the off-policy verdict', () => {
  /** The incumbent shows half the time and the candidate `shows`. Showing earns `gain`, with noise. */
  function logOf(random: () => number, shows: number, gain: number, conversations = 400) {
    return Array.from({ length: conversations }, () => {
      const isShown = random() < 0.5;
      const weight = (isShown ? shows : 1 - shows) / 0.5;
      const episode = { weight, reward: (isShown ? gain : 0) + random() - 0.5 };
      // Episodes of one conversation are as alike as can be.
      return Array<Weighted>(1 + Math.floor(4 * random())).fill(episode);
    });
  }
  const runs = (shows: number, gain: number) => {
    const random = seededRandom(1);
    return Array.from({ length: 400 }, () => assess(logOf(random, shows, gain), 100));
  };

  it('covers the true change, and fails a worse candidate', () => {
    const findings = runs(0.3, 0.5);
    const covered = findings.filter(({ measurements: m }) => m!.low! < -0.1 && -0.1 < m!.high!);
    expect(covered.length / 400).toBeGreaterThan(0.93);
    expect(findings.every(({ verdict }) => verdict === 'fail')).toBe(true);
  });

  it('seldom fails one that differs and is as good', () => {
    expect(runs(0.3, 0).filter(({ verdict }) => verdict === 'fail').length / 400).toBeLessThan(
      0.04,
    );
  });

  it('passes the incumbent itself', () => {
    expect(assess(logOf(seededRandom(1), 0.5, 1), 100).verdict).toBe('pass');
  });

  const even = (count: number, weight: number) =>
    Array.from({ length: count }, (_, at) => ({ reward: at % 2, weight }));

  it.each<[string, Weighted[][]]>([
    ['no held-out episode has any weight', []],
    ['no held-out episode has any weight', alone(even(200, 0))],
    ['effective sample size of 1, under 100', alone([...even(200, 1), ...even(1, 1e100)])],
    ['of 2 conversations, under 30', [even(100, 1), even(100, 1)]],
    ['the mean weight is 0.010, far from 1', alone(even(200, 0.01))],
  ])('is unknown: %s', (cause, conversations) => {
    const { verdict, reason, measurements } = assess(conversations, 100);
    expect([verdict, reason]).toEqual(['unknown', expect.stringContaining(cause)]);
    expect(Object.values(measurements!).every(Number.isFinite)).toBe(true);
  });
});

const data = process.env.ONPOLICY_TEST_DATA;

(data ? describe : describe.skip)('the uniform policy on the Open Bandit data', () => {
  function estimate(campaign: string, actions: number) {
    const csv = gunzipSync(readFileSync(join(data!, 'open-bandit', `bts-${campaign}.csv.gz`)));
    const logged = parse<Record<string, string>>(csv, { columns: true }).map((row) => ({
      reward: Number(row.click),
      weight: 1 / actions / Number(row.propensity_score),
    }));
    return assess(alone(logged), 100);
  }

  it("is estimated on the men's campaign", () => {
    expect(estimate('men', 34)).toMatchObject({
      verdict: expect.not.stringMatching('unknown'),
      measurements: {
        episodes: 10_000,
        ips: expect.closeTo(0.003009, 6),
        snips: expect.closeTo(0.003189, 6),
        ess: expect.closeTo(655.7, 1),
      },
    });
  });

  it("is refused on the women's, for its sample size", () => {
    expect(estimate('women', 46)).toMatchObject({
      verdict: 'unknown',
      reason: expect.stringMatching(/effective sample size of 2\.0\d+, under 100/),
      measurements: {
        ips: expect.closeTo(0.007438, 6),
        snips: expect.closeTo(0.002373, 6),
        ess: expect.closeTo(2.08, 2),
      },
    });
  });
});

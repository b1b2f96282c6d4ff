import { describe, expect, it } from '@jest/globals';
import { seededRandom } from '../random.js';
import { draw } from './draw.js';

const LOGITS = Float32Array.from([0.1, 0.4, 0.2, 0.3], Math.log);
const PLAIN = { temperature: 1, topK: 0, topP: 1 };

describe('draw', () => {
  it.each([
    [{}, [0.1, 0.4, 0.2, 0.3]],
    [{ temperature: 0.5 }, [1 / 30, 16 / 30, 4 / 30, 9 / 30]],
    [{ temperature: 0 }, [0, 1, 0, 0]],
    [{ topK: 2 }, [0, 4 / 7, 0, 3 / 7]],
    [{ topK: 9 }, [0.1, 0.4, 0.2, 0.3]],
    [{ topP: 0.75 }, [0, 4 / 9, 2 / 9, 3 / 9]],
    [{ topK: 3, topP: 0.75 }, [0, 4 / 7, 0, 3 / 7]],
  ])('with %j, draws each token as often as its logprob says', (settings, expected) => {
    const counts = [0, 0, 0, 0];
    for (let step = 0; step < 630; step++) {
      const { token, logprob } = draw(
        LOGITS,
        { ...PLAIN, ...settings },
        0,
        () => (step + 0.5) / 630,
      );
      expect(Math.exp(logprob)).toBeCloseTo(expected[token]!, 6);
      counts[token]!++;
    }
    expect(counts).toEqual(expected.map((share) => Math.round(630 * share)));
  });

  it('lists the likeliest tokens that could have been drawn', () => {
    const top = (topK: number) =>
      draw(LOGITS, { ...PLAIN, topK }, 3, () => 0).top.map(({ token }) => token);
    expect(top(0)).toEqual([1, 3, 2]);
    expect(top(2)).toEqual([1, 3]);
  });

  it('is unbiased in the first draws of consecutive seeds', () => {
    const seeds = Array.from({ length: 2000 }, (_, seed) => seed);
    const likeliest = seeds.filter(
      (seed) => draw(LOGITS, PLAIN, 0, seededRandom(seed)).token === 1,
    );
    expect(likeliest.length / seeds.length).toBeCloseTo(0.4, 1);
  });

  it('refuses logits that are not finite', () => {
    expect(() => draw(Float32Array.of(1, NaN), PLAIN, 0, () => 0)).toThrow('not finite');
  });
});

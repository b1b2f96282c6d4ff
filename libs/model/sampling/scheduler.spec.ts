import { describe, expect, it, jest } from '@jest/globals';
import { largestGap, randomAdapter, randomModel } from '../../../test/model-fixtures.js';
import { Decoder, type Cache } from './decoder.js';
import { Scheduler } from './scheduler.js';

const model = await randomModel();
const adapter = randomAdapter(model);
const decoder = await Decoder.load(model);
const tokenAt = (at: number, seed: number): number => (at * at + seed) % 23;

/** Answers of 100 tokens that might have filled the context, under a budget in tokens. */
async function answer(promptLengths: number[], budget: number) {
  const runs: { caches: number; bytes: number; tokens: number }[] = [];
  const read = decoder.read.bind(decoder);
  const bytesOf = ({ parts }: Cache) => parts.reduce((sum, part) => sum + part.byteLength, 0);
  const spy = jest.spyOn(decoder, 'read').mockImplementation((readings, chosen) => {
    runs.push({
      caches: readings.length,
      bytes: readings.reduce((sum, { cache }) => sum + bytesOf(cache), 0),
      tokens: readings.reduce((sum, { tokens }) => sum + tokens.length, 0),
    });
    return read(readings, chosen);
  });

  const scheduler = new Scheduler(decoder, budget * decoder.tokenBytes);
  const answers = promptLengths.map(async (length, seed) => {
    const seen: number[] = [];
    await scheduler.generate({
      adapter,
      prompt: Array.from({ length }, (_, at) => tokenAt(at, seed)),
      maxTokens: model.config.contextLength - length,
      next: (logits) => (seen.push(logits[0]!) < 100 ? tokenAt(seen.length, seed) : undefined),
    });
    return seen;
  });
  const logits = (await Promise.all(answers)).flat();
  spy.mockRestore();
  return {
    logits,
    mostTogether: Math.max(...runs.map(({ caches }) => caches)),
    mostCached: Math.max(...runs.map(({ bytes }) => bytes)) / decoder.tokenBytes,
    tokensRead: runs.reduce((sum, { tokens }) => sum + tokens, 0),
  };
}

describe("the scheduler's caches", () => {
  it('grow with the answers, which run together and read each token once', async () => {
    expect(await answer([5, 10, 20], Infinity)).toMatchObject({
      mostTogether: 3,
      mostCached: 3 * 128,
      tokensRead: 35 + 3 * 99,
    });
  });

  it('stay within their budget, and a sequence that had to wait gets the same logits', async () => {
    const [free, tight] = [await answer([5, 10, 20], Infinity), await answer([5, 10, 20], 200)];
    expect(tight.mostTogether).toBe(3);
    expect(tight.mostCached).toBeLessThanOrEqual(200);
    expect(tight.tokensRead).toBeGreaterThan(free.tokensRead);
    expect(largestGap(tight.logits, free.logits)).toBeLessThan(1e-4);
  });

  it('let a sequence that is over the budget by itself run alone', async () => {
    const { logits, mostTogether } = await answer([90, 90], 10);
    expect([logits.length, mostTogether]).toEqual([200, 1]);
  });
});

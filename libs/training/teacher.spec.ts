import { describe, expect, it } from '@jest/globals';
import { batchRow, largestGap, randomAdapter, randomModel } from '../../test/model-fixtures.js';
import { initialAdapter, type Adapter } from '../model/adapter.js';
import type { Tensors } from '../model/tensor.js';
import { sum } from '../stats/sum.js';
import { initialAdam } from './adam.js';
import { toExample, type Example } from './batch.js';
import { hintedLoss, policyLoss } from './loss.js';
import { Policy } from './policy.js';
import { trainingSettings } from './settings.js';
import { teach, teachWithModel } from './teacher.js';
import { hintReportOf, startFrom, update } from './update.js';

// A lesson holds the whole of this vocabulary, so the term is the textbook KL.
const model = await randomModel({ max_position_embeddings: 12 });
const adapter = randomAdapter(model);
const settings = trainingSettings.parse({ hint_weight: 0.5 });
const policy = new Policy(model, hintedLoss(settings));
const plain = new Policy(model, policyLoss(settings));
const rowOf = (...row: Parameters<typeof batchRow>) => toExample(batchRow(...row));
const taught = (...rows: Example[]) =>
  teach({ policy: plain, adapter }, model.config, rows, settings);
const valuesOf = (tensors: Tensors) => Object.values(tensors).flatMap(({ data }) => [...data]);

const SERVED = { temperature: 0.7, advantage: 0 };
const targeted = rowOf([1, 2, 3], [4, 5], { ...SERVED, hinted_prompt: [1, 2, 20, 21, 3] });
const asTeacherSees = rowOf([1, 2, 20, 21, 3], [4, 5], SERVED);
const other = rowOf([6, 7, 8, 9], [10, 11, 12], { advantage: 0.8, hinted_prompt: [] });
const teacher = await plain.distributions([asTeacherSees], adapter);

async function klByHand(student: Adapter): Promise<number[]> {
  return (await plain.distributions([targeted], student)).map((logprobs, place) =>
    sum(Array.from(teacher[place]!, (q, token) => Math.exp(q) * (q - logprobs[token]!))),
  );
}

describe("a hint's term", () => {
  it('is the KL from the hinted model on the targeted inference, and zero on another', async () => {
    const { loss, hintKl } = await policy.backward(await taught(other, targeted), adapter);
    const kl = await klByHand(adapter);
    expect(Math.min(...kl)).toBeGreaterThan(0.01);
    expect(hintKl).toEqual([0, 0, 0, ...kl.map((value) => expect.closeTo(value, 4))]);
    const usual = (await plain.backward([other, targeted], adapter)).loss.slice(0, 3);
    expect(loss).toEqual([...usual, ...kl.map((value) => expect.closeTo(value / 2, 4))]);
  });

  it('adds nothing to the gradient of an inference with no hint', async () => {
    const { gradients } = await policy.backward(await taught(other), adapter);
    const usual = valuesOf((await plain.backward([other], adapter)).gradients);
    expect(Math.max(...usual)).toBeGreaterThan(0.01);
    expect(largestGap(valuesOf(gradients), usual)).toBe(0);
  });

  it('has the gradient of finite differences, with the teacher held still', async () => {
    const { gradients } = await policy.backward(await taught(targeted), adapter);
    const [name, { data, shape }] = Object.entries(adapter.matrices)[0]!;
    const lossAt = async (at: number, step: number) => {
      const moved = { [name]: { data: data.with(at, data[at]! + step), shape } };
      return sum(await klByHand({ ...adapter, matrices: { ...adapter.matrices, ...moved } })) / 2;
    };
    const gradient = gradients[name]!.data;
    let error = 0;
    for (const at of data.keys())
      error += (((await lossAt(at, 3e-3)) - (await lossAt(at, -3e-3))) / 6e-3 - gradient[at]!) ** 2;
    expect(Math.sqrt(error) / Math.hypot(...gradient)).toBeLessThan(1e-2);
  });

  it('leaves a student at rest that agrees with a teacher whose lessons are cut short', async () => {
    const wide = await randomModel({ vocab_size: 200 });
    const own = { policy: new Policy(wide, hintedLoss(settings)), adapter: randomAdapter(wide) };
    const row = rowOf([1, 2], [3, 4], { advantage: 0, hinted_prompt: [1, 2], temperature: 3 });
    const rows = await teach(own, wide.config, [row], settings);
    expect(sum([...rows[0]!.lesson!.logprobs.subarray(0, 32)].map(Math.exp))).toBeLessThan(0.8);
    const { gradients } = await own.policy.backward(rows, own.adapter);
    expect(Math.max(...valuesOf(gradients).map(Math.abs))).toBeLessThan(1e-5);
  });

  it('draws the student to the teacher, and counts the hints that it cannot read', async () => {
    const unreadable = [Array(11).fill(1), [23]].map((hinted_prompt) =>
      rowOf([1], [2, 3], { advantage: 0, hinted_prompt }),
    );
    const rows = await taught(targeted, ...unreadable);
    const from = startFrom({ adapter, optimizer: initialAdam(adapter.matrices) });
    const done = await update(policy, from, rows, { ...settings, steps_per_batch: 1 });
    const before = sum(await klByHand(adapter));
    const hint_kl = expect.closeTo(before / 2, 4);
    expect(hintReportOf(done, rows)).toEqual({ hinted_rows: 1, skipped_hints: 2, hint_kl });
    expect(sum(await klByHand(done.checkpoint.adapter))).toBeLessThan(before);
  });
});

it("takes another model's lessons from the student's part of its vocabulary", async () => {
  const larger = await randomModel({ vocab_size: 40, num_hidden_layers: 3 });
  const [row] = await teachWithModel(larger, model.config, [targeted], settings);
  const base = initialAdapter(larger.config, { rank: 2, alpha: 2, seed: 1 });
  const all = await new Policy(larger, policyLoss(settings)).distributions([asTeacherSees], base);
  const expected = all.flatMap((logprobs) => [...logprobs.slice(0, 23).sort().reverse()]);
  expect(largestGap(row!.lesson!.logprobs, expected)).toBeLessThan(1e-5);
  expect(Math.max(...row!.lesson!.tokens)).toBe(22);
});

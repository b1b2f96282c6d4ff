import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EMBEDDING_SIZE } from '../encoder/identity.js';
import { predict, sigmoid } from '../model.js';
import { crossValidate } from './evaluate.js';
import type { Example } from './examples.js';
import { splitByConversation } from './folds.js';
import { fitLogistic } from './logistic.js';
import { areaUnderCurve, brierScore, calibrationBins, calibrationError } from './metrics.js';
import { prepare } from './report.js';
import { trainModel } from './train.js';

const label = fc.constantFrom<0 | 1>(0, 1);

/** Two messages in each conversation, and the first half of the conversations dissatisfied. */
const conversations = (texts: string[]): Example[] =>
  texts.flatMap((text, at) => {
    const example: Example = { conversation: `c${at}`, text, label: at < texts.length / 2 ? 1 : 0 };
    return [example, example];
  });

describe('fitLogistic', () => {
  it('finds the observed rate of each of two groups', () => {
    const vector = (value: number) => ({
      indices: Int32Array.of(2),
      values: Float64Array.of(value),
    });
    const samples = [
      ...([1, 0, 0, 0] as const).map((label) => ({ vector: vector(0), label })),
      ...([1, 1, 1, 1, 0] as const).map((label) => ({ vector: vector(1), label })),
    ];
    const { bias, weights } = fitLogistic(samples, 3, 0);
    expect(sigmoid(bias)).toBeCloseTo(1 / 4, 3);
    expect(sigmoid(bias + weights[2]!)).toBeCloseTo(4 / 5, 3);
  });
});

describe('metrics', () => {
  it('match values worked out by hand', () => {
    const predictions = [
      { probability: 0.2, label: 0 },
      { probability: 0.4, label: 0 },
      { probability: 0.4, label: 1 },
      { probability: 1, label: 1 },
    ] as const;
    expect(areaUnderCurve([...predictions])).toBe(3.5 / 4);
    expect(brierScore([...predictions])).toBeCloseTo((0.04 + 0.16 + 0.36) / 4);
    expect(calibrationError(calibrationBins([...predictions], 4))).toBeCloseTo((0.2 + 0.2) / 4);
  });

  it('give the AUC that comparing every pair gives', () => {
    const prediction = fc.record({ probability: fc.nat(5).map((n) => n / 5), label });
    fc.assert(
      fc.property(fc.array(prediction), (all) => {
        const [no, yes] = [0, 1].map((wanted) => all.filter(({ label }) => label === wanted));
        const wins = yes!.flatMap((a) =>
          no!.map((b) => (1 + Math.sign(a.probability - b.probability)) / 2),
        );
        const expected = wins.length ? wins.reduce((a, b) => a + b) / wins.length : null;
        expect(areaUnderCurve(all)).toBe(expected);
      }),
    );
  });
});

describe('cross-validation', () => {
  it('holds each message out once, and never splits a conversation', () => {
    const example = fc.record({ conversation: fc.nat(9).map(String), text: fc.string(), label });
    fc.assert(
      fc.property(fc.array(example), fc.nat(), (examples, seed) => {
        const folds = splitByConversation(examples, 5, seed);
        const scored = folds.flatMap(({ heldOut }) => heldOut);
        expect([scored.length, new Set(scored).size]).toEqual([examples.length, examples.length]);
        for (const { training, heldOut } of folds) {
          const seen = new Set(training.map(({ conversation }) => conversation));
          expect(heldOut.filter(({ conversation }) => seen.has(conversation))).toEqual([]);
        }
      }),
    );
  });

  it('finds what carries over between conversations', () => {
    const examples = conversations([...'aaaaabbbbb']);
    expect(areaUnderCurve(crossValidate(prepare(examples), []))).toBe(1);
  });

  it('gives no credit for remembering a conversation', () => {
    const examples = conversations([...'abcdefghij']);
    expect(areaUnderCurve(crossValidate(prepare(examples), []))).toBe(0.5);
  });
});

describe('trainModel', () => {
  it('learns from embeddings, wherever they are centred', () => {
    const examples = conversations([...'xxxxxxxx']);
    const embeddings = examples.map(({ label }) =>
      new Float32Array(EMBEDDING_SIZE).fill(40 + label),
    );
    const prepared = prepare(examples, embeddings);
    const model = trainModel(prepared, []);
    expect(predict(model, prepared[0]!)).toBeGreaterThan(0.9);
    expect(predict(model, prepared.at(-1)!)).toBeLessThan(0.1);
  });

  it('keeps the rate of the real messages, whatever that of the model-written ones', () => {
    const saying = (count: number, every: number): Example[] =>
      Array.from({ length: count }, (_, at) => ({
        conversation: String(Math.floor(at / 5)),
        text: 'hm',
        label: at % every === 0 ? 1 : 0,
      }));
    const real = prepare(saying(100, 5));
    expect(predict(trainModel(real, prepare(saying(300, 1))), real[0]!)).toBeCloseTo(0.2, 1);
  });
});

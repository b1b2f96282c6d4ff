import { expect, it } from '@jest/globals';
import { drawExamples } from './warm-start.js';

const [BOS, END] = [1, 2];
/** Each character's code is one more than the last, also from one text to the next. */
const texts = [100, 140].map((first) =>
  String.fromCharCode(...Array.from({ length: 40 }, (_, at) => first + at)),
);

it.each([[[]], [[BOS]]])('opens each piece with %j, as the tokenizer opens a prompt', (opening) => {
  const encode = (text: string) => [...opening, ...Array.from(text, (c) => c.charCodeAt(0))];
  const examples = drawExamples({ texts, steps: 8, seed: 0 }, { encode }, END);
  for (const { tokens, picks, targets } of examples) {
    expect(Array.from(tokens).slice(0, picks[0])).toEqual(opening);
    expect(targets).toEqual(picks.map((at, i) => (targets[i] === END ? END : tokens[at]! + 1)));
  }
  const all = examples.flatMap(({ targets }) => targets);
  expect(all.filter((target) => target === END).length / all.length).toBeCloseTo(0.25, 1);
});

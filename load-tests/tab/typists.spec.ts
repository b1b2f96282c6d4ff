import { describe, expect, it } from '@jest/globals';
import { createTypists, react, type Pause } from './typists.js';

function draw(texts: string[], count: number, seed = 1): Pause[] {
  const files = texts.map((text, index) => ({ path: `${index}.js`, text }));
  const typists = createTypists(files, seed);
  return Array.from({ length: count }, () => typists.next());
}

/** Checks that the users pause once at each `|`, and nowhere else. */
function expectPauses(marked: string): void {
  const parts = marked.split('|');
  const text = parts.join('');
  const expected = parts.slice(1).map((_, index) => parts.slice(0, index + 1).join(''));
  const pauses = draw([text], expected.length);

  expect(pauses.map(({ prompt }) => prompt).sort()).toEqual(expected);
  expect(pauses.map(({ prompt, rest }) => prompt + rest)).toEqual(expected.map(() => text));
  expect(() => draw([text], expected.length + 1)).toThrow(`all ${expected.length} pauses`);
}

describe('simulated typists', () => {
  it('pause after each word and each run of punctuation', () => {
    expectPauses('if| (|a|.|size| >=| 10|)| {|\n  stop|();|\n}|\n');
  });

  it('do not pause inside a name, or where a tokenizer would not split', () => {
    expectPauses("this|._max_size| =| $naïve|('so|');|\n");
  });

  it('do not pause in comments', () => {
    expectPauses('/**\n * Why.\n */\nget|("|http|://|a|");| // how\n// what\n');
  });

  it('send the last 150 characters, less half a character', () => {
    const promptOf = (text: string) => draw([text], 1)[0]!.prompt;
    expect(promptOf('a'.repeat(50) + 'b'.repeat(150))).toBe('b'.repeat(150));
    expect(promptOf('𝑥' + 'b'.repeat(149))).toBe('b'.repeat(149));
  });

  it('weigh a file by its number of words', () => {
    const pauses = draw(['a '.repeat(9000), 'b '.repeat(1000)], 2000);
    const inSmallFile = pauses.filter(({ prompt }) => prompt.endsWith('b')).length;
    // Hypergeometric: mean 200, standard deviation 12.
    expect(Math.abs(inSmallFile - 200)).toBeLessThan(48);
  });

  it('replay a seed, and differ between seeds', () => {
    const texts = ['a + '.repeat(100)];
    expect(draw(texts, 20, 7)).toEqual(draw(texts, 20, 7));
    expect(draw(texts, 20, 7)).not.toEqual(draw(texts, 20, 8));
  });
});

describe('react', () => {
  const pause = { user_id: 'simulated-1', prompt: 'throw', rest: ' new Error();' };

  it.each([
    ['', 'not_shown'],
    [' new', 'accepted'],
    [' new Err', 'accepted'],
    ['new', 'rejected'],
    [' new TypeError', 'rejected'],
    [' new Error();\n', 'rejected'],
  ])('to %j is %s', (suggestion, reaction) => {
    expect(react(pause, suggestion)).toBe(reaction);
  });
});

import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { align } from './alignment/align.js';
import { NONE } from './alignment/sides.js';
import { measureSurvival } from './survival.js';
import { tokenize } from './tokens.js';

const SETTINGS = { seed: 7, numRuns: 100 };

const survival = (before: string, after: string, current: string): number =>
  measureSurvival({ before, after, current }).survival;

// So few words that every text is full of chance matches.
const word = fc.constantFrom('a', 'b', 'if', 'null', '(', ')', '{', '}', '=', ',', '\n', '\n');
const code = fc.array(word, { maxLength: 120, size: 'max' }).map((words) => words.join(' '));
const anyText = fc.oneof(code, fc.string({ unit: 'binary' }), fc.string({ size: 'medium' }));

/** Lines of one size and one shape, each with names of its own. */
const lineOf = (n: number): string => `const k${100 + n} = f${100 + n}(v${100 + n});\n`;
const lines = fc
  .array(fc.record({ changed: fc.boolean(), undone: fc.boolean(), place: fc.nat() }), {
    maxLength: 60,
    size: 'max',
  })
  .map((drawn) => drawn.map((flags, n) => ({ ...flags, text: lineOf(n) })))
  .filter((drawn) => drawn.some(({ changed }) => changed) && drawn.some(({ changed }) => !changed));
const join = (chosen: { text: string }[]): string => chosen.map(({ text }) => text).join('');

describe('measureSurvival, for any edit', () => {
  it('gives 1 when untouched, 0 when reverted, and otherwise a share', () => {
    const property = fc.property(anyText, anyText, anyText, (before, after, current) => {
      const { survival: share } = measureSurvival({ before, after, current });
      expect(share).toBeGreaterThanOrEqual(0);
      expect(share).toBeLessThanOrEqual(1);
      expect(survival(before, after, after)).toBe(1);
      const reverted = measureSurvival({ before, after, current: before });
      expect(reverted.survival * reverted.weight).toBe(0);
    });
    fc.assert(property, SETTINGS);
  });

  it('ignores indentation, blank lines, line ends and a BOM', () => {
    const property = fc.property(code, code, code, (before, after, current) => {
      fc.pre(measureSurvival({ before, after, current: after }).weight > 0);
      const spaced = `\uFEFF${current.replaceAll(' ', ' \t').replaceAll('\n', '\r\n\r\n  ')}`;
      expect(survival(before, after, spaced)).toBe(survival(before, after, current));
    });
    fc.assert(property, SETTINGS);
  });

  it('gives the share of inserted or deleted lines left so, in any order and among others', () => {
    const property = fc.property(lines, fc.nat(5), (all, others) => {
      const changed = all.filter((line) => line.changed);
      const standing = changed.filter(({ undone }) => !undone).length / changed.length;
      const fewer = join(all.filter((line) => !line.changed));
      const now = (holds: (undone: boolean) => boolean): string =>
        join(all.filter((l) => !l.changed || holds(l.undone)).sort((a, b) => a.place - b.place)) +
        'unrelated(work)\n'.repeat(others);

      expect(
        survival(
          fewer,
          join(all),
          now((undone) => !undone),
        ),
      ).toBeCloseTo(standing, 10);
      expect(
        survival(
          join(all),
          fewer,
          now((undone) => undone),
        ),
      ).toBeCloseTo(standing, 10);
    });
    fc.assert(property, SETTINGS);
  });

  it('gives the share of replaced values left so, whether the rest went back or on', () => {
    const property = fc.property(lines, fc.constantFrom('old', 'odd'), (all, instead) => {
      const text = (value: (line: (typeof all)[number]) => string): string =>
        all.map((line) => line.text.replace(';', ` + ${line.changed ? value(line) : 0};`)).join('');
      const changed = all.filter((line) => line.changed);
      const share = survival(
        text(() => 'old'),
        text(() => 'now'),
        text(({ undone }) => (undone ? instead : 'now')),
      );
      expect(share).toBeCloseTo(
        changed.filter(({ undone }) => !undone).length / changed.length,
        10,
      );
    });
    fc.assert(property, SETTINGS);
  });

  it('pays nothing for copies of lines that were taken out again', () => {
    const property = fc.property(lines, (all) => {
      const before = join(all);
      const after = all.map((l) => l.text + (l.changed ? all[l.place % all.length]!.text : ''));
      expect(survival(before, after.join(''), `start()\n${before}stop()\n`)).toBe(0);
    });
    fc.assert(property, SETTINGS);
  });
});

describe('align', () => {
  it('pairs only equal tokens, one to one', () => {
    const property = fc.property(code, code, (left, right) => {
      const [a, b] = align(tokenize(left), tokenize(right));
      const paired = [...a.partners.entries()].filter(([, j]) => j !== NONE);
      expect(paired.filter(([i, j]) => b.partners[j] !== i || a.ids[i] !== b.ids[j])).toEqual([]);
      expect(b.partners.filter((i) => i !== NONE)).toHaveLength(paired.length);
    });
    fc.assert(property, SETTINGS);
  });
});

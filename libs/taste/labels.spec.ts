import { describe, expect, it } from '@jest/globals';
import { shown } from '../../test/raters.js';
import { difference } from './features.js';
import { aucOf } from './held-out.js';
import { labelsOf, rewriteOf, type Feedback } from './labels.js';

const labelled = (feedback: Partial<Feedback>) =>
  labelsOf({ episodes: [], judgements: [], rewrites: [], ...feedback });
const accepted = { suggestion_outcome: 'accepted' };
const rejected = { suggestion_outcome: 'rejected' };

describe('labels', () => {
  it('are verdicts, which a rewrite lowers', () => {
    const cases = [
      accepted,
      rejected,
      { ...accepted, edit_persistence: 0.25 },
      { edit_persistence: 0.5 },
      {},
    ];
    const episodes = cases.map((fields, at) => shown(`e${at}`, 'x', fields));
    expect(labelled({ episodes }).map(({ target }) => target)).toEqual([1, 0, 0.25, 0.5]);
  });

  it('of a choice are pairs that weigh one label together', () => {
    const [won, lost, ignored] = [accepted, rejected, {}].map((fields, at) =>
      shown(`e${at}`, 'abc'[at]!, { group_id: 'g', ...fields }),
    );
    const elsewhere = shown('e3', 'd', { group_id: 'g', scope: 'other' });
    expect(labelled({ episodes: [won!, lost!, ignored!, elsewhere] })).toMatchObject(
      [lost!, ignored!].map(({ vector }) => ({
        isPair: true,
        weight: 0.5,
        vector: difference(won!.vector, vector),
      })),
    );
    expect(labelled({ episodes: [lost!, ignored!] })).toMatchObject([{ isPair: false, target: 0 }]);
  });

  it("of a judgement are its judge's, and never span scopes", () => {
    const [a, b, c] = [shown('a', 'a'), shown('b', 'b'), shown('c', 'c', { scope: 'other' })];
    const judgements = [b, c, a, shown('gone', 'd')].map((loser) => ({
      winner: a,
      loser,
      user_id: 'bo',
      time: 5,
    }));
    expect(labelled({ episodes: [a, b, c], judgements })).toMatchObject([
      { isPair: true, user_id: 'bo', time: 5 },
    ]);
  });
});

it.each([
  ['a\nb\nc', 'a\nB\nc', { removed: 'b', written: 'B' }],
  ['a\nb\nc', 'a\r\nB\r\nc\r\n', { removed: 'b', written: 'B' }],
  ['a\nb\nc', 'a\nc', null],
  ['a\nb\nc', 'A\nb\nc', null],
  ['a\nb\nc', null, null],
  ['a\nb\nc', 'a\nc\n1\n2\n3\n4\n5', null],
])('the edit to %j, which became %j, has the rewrite %j', (after, current, rewrite) => {
  expect(rewriteOf({ before: 'a\nc', after, current })).toEqual(rewrite);
});

it('the AUC weighs verdicts and pairs by their number', () => {
  const [label] = labelled({ episodes: [shown('e', 'x', accepted)] });
  const scored = (time: number, target: number, isPair = false) => ({
    ...label!,
    time,
    target,
    isPair,
  });
  const verdicts = [scored(1, 0), scored(2, 1), scored(3, 0), scored(4, 1)];
  expect(aucOf(verdicts, ({ time }) => time)).toBe(0.75);
  expect(aucOf([...verdicts, scored(-1, 1, true), scored(0, 1, true)], ({ time }) => time)).toBe(
    3.5 / 6,
  );
  expect(aucOf([scored(1, 1)], ({ time }) => time)).toBeNull();
});

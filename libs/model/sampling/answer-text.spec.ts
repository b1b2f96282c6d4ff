import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { TINY_CODE } from '../../../test/model-fixtures.js';
import { loadTokenizer } from '../tokenizer.js';
import { AnswerText } from './answer-text.js';

const tokenizer = await loadTokenizer(TINY_CODE);

function release(tokens: readonly number[], stops: readonly string[]) {
  const answer = new AnswerText((ids) => tokenizer.decode(ids), tokenizer.encode('x'), stops);
  const pieces: string[] = [];
  for (const token of tokens) if (answer.stopString === null) pieces.push(answer.push(token));
  return { pieces, rest: answer.rest(), stopString: answer.stopString };
}

const letters = (text: string) => [...text].flatMap((letter) => tokenizer.encode(letter));

it('releases a character with its last byte', () => {
  expect(release(letters('a😀é'), []).pieces).toEqual(['a', '', '', '', '😀', '', 'é']);
  expect(release(letters('a😀').slice(0, 3), [])).toMatchObject({ rest: '\uFFFD' });
});

it('holds back only what may become a stop string', () => {
  expect(release(letters('xaabac'), ['abc']).pieces).toEqual(['x', '', 'a', '', 'ab', 'ac']);
  expect(release(letters('xab'), ['abc'])).toMatchObject({ pieces: ['x', '', ''], rest: 'ab' });
  expect(release(letters('xabcd'), ['abc'])).toEqual({
    pieces: ['x', '', '', ''],
    rest: '',
    stopString: 'abc',
  });
});

it('gives the text that decoding the whole would, even of broken bytes', () => {
  const token = fc.constantFrom(...letters('ab é😀'), ...tokenizer.encode('const value'));
  const stop = fc.constantFrom('ab', 'aab', 'é', 'b a', '😀a', 'st v');
  fc.assert(
    fc.property(fc.array(token, { maxLength: 40, size: 'max' }), stop, (tokens, stop) => {
      const { pieces, rest } = release(tokens, [stop]);
      expect(pieces.join('') + rest).toBe(tokenizer.decode(tokens).split(stop)[0]);
    }),
    { numRuns: 500, seed: 1 },
  );
});

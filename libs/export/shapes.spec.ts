import { expect, it } from '@jest/globals';
import type { Message } from '../model/sampling/messages.js';
import { Shapes } from './shapes.js';

it('picks the rows that first vary a message, and then its arguments', () => {
  const calling = (given: object): Message => ({
    role: 'assistant',
    content: '',
    tool_calls: [{ type: 'function', function: { name: 'f', arguments: given } }],
  });
  const plain: Message = { role: 'assistant', content: 'hi' };
  const answers = [plain, plain, ...[{ a: 1 }, { a: 2 }, { a: 'x' }, { b: 1 }].map(calling)];
  const shapes = new Shapes();
  expect(
    answers.map((answer) =>
      shapes.isTelling({ prompt: 'p', answers: [answer], columns: {}, rewards: {} }),
    ),
  ).toEqual([true, false, true, false, true, false]);
});

import { expect, it } from '@jest/globals';
import { wordsOf } from './user-words.js';

it.each([
  ['<system-reminder>\nPlan.\n</system-reminder>\nNo, undo it.', 'No, undo it.'],
  ['Thanks.\n<environment_details>\nerror.ts\n</environment_details>', 'Thanks.'],
  ['<tool_response>\nfailed\n</tool_response>', ''],
  ["[read_file for 'a[0].ts'] Result:\nwrong", ''],
  [
    '[attempt_completion] Result:\nThe user says:\n<feedback>\nIt crashes.\n</feedback>',
    'It crashes.',
  ],
  ['OBSERVATION:\n2 tests failed', ''],
])('finds the words of %j', (text, words) => expect(wordsOf(text)).toBe(words));

it.each(['[ERROR] Failed to compile. Why?', 'What is a <system-reminder> for?', '<div>no</div>'])(
  'leaves %j as it is',
  (text) => expect(wordsOf(text)).toBe(text),
);

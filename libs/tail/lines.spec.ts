import { expect, it } from '@jest/globals';
import { lineOf } from './lines.js';

it('keeps a checkpoint event on one line that a terminal only prints', () => {
  const reason = '\x1b]0;title\x07\r\nforged\u2028';
  expect(
    lineOf({ type: 'checkpoint_rejected', policy: 'tab', checkpoint: 'tab-1', reason }, 0),
  ).toBe('1970-01-01T00:00:00Z  tab  checkpoint_rejected  tab-1  �]0;title���forged�');
});

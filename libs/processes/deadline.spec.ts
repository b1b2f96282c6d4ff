import { getEventListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { collectGarbage } from '../memory/headroom.js';
import { untilAborted, withTimeout } from './deadline.js';

const hang = (signal: AbortSignal) => untilAborted(new Promise(() => undefined), signal);

it('a timeout outlasts a garbage collection, and leaves nothing on the signal to stop', async () => {
  const { signal } = new AbortController();
  const collection = nextTurn().then(collectGarbage);
  await expect(withTimeout(200, signal, hang)).rejects.toMatchObject({
    name: 'TimeoutError',
    message: 'there was no answer in 0.2 s',
  });
  await collection;
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

it('a stop ends the work before its timeout, with its own reason', async () => {
  const stop = new AbortController();
  const work = withTimeout(600_000, stop.signal, hang);
  stop.abort(new Error('stopped'));
  await expect(work).rejects.toThrow('stopped');
});

import { expect, it } from '@jest/globals';
import { pause } from './pause.js';

it('waits when it is given longer than a timer holds', async () => {
  const stop = new AbortController();
  const month = pause(30 * 86_400_000, stop.signal).then(() => 'month');
  const moment = pause(20, stop.signal).then(() => 'moment');
  expect(await Promise.race([month, moment])).toBe('moment');
  stop.abort();
});

import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { parseTime } from './time.js';

const TIME = Date.UTC(2026, 2, 25, 14, 5, 9);

describe('parseTime', () => {
  it.each([
    ...[
      '2026-03-25T14:05:09Z',
      '2026-03-25t14:05:09z',
      '2026-03-25 14:05:09',
      '2026/3/25 14:05:09',
    ],
    ...['2026-03-25T19:35:09+0530', '2026-03-25 09:05:09-05', '2026-03-25 15:05:09 +01:00'],
    ...['2026-03-25 14:05:09 UTC', '2026-03-25 15:05:09 +0100 CET', '20260325T140509Z'],
    ...['20260325140509', '2026-03-25T15:05:09+01:00[Europe/Paris]', '25-Mar-2026 14:05:09'],
    ...[
      'Wed, 25 Mar 2026 14:05:09 GMT',
      'Wed, 25 Mar 2026 10:05:09 -0400',
      '25 Mar 2026 07:05:09 PDT',
    ],
    ...['Wed Mar 25 2026 15:05:09 GMT+0100 (Central European Time)', 'Wed Mar 25 14:05:09 2026'],
    ...['March 25, 2026 2:05:09 PM', '3/25/2026, 2:05:09\u202fPM', '25/03/2026 14:05:09'],
    ...['25.03.2026 14:05:09', '1774447509', ' 1774447509000 ', 1774447509],
  ])('reads %j', (value) => {
    expect(parseTime(value)).toBe(TIME);
  });

  it.each([
    ...['2026-03-25T14:05:09.123Z', '2026-03-25 14:05:09,123', '2026-03-25T14:05:09.123999999Z'],
    ...[1774447509.123, 1774447509123.7, 1774447509123999, 1774447509123e6],
    ...['1774447509.123', '1774447509123456', '1774447509123999999'],
  ])('keeps the millisecond of %j', (value) => {
    expect(parseTime(value)).toBe(TIME + 123);
  });

  it.each([
    ...['03/04/2026', '3-4-26', '2026-02-30', '2026-13-01', '2026-03-25 25:00', '25 Marx 2026'],
    ...['2026-03-25 14:05 CST', '25 Mar 2026 14:05 IST', '2026-03-25 14:05+25:00', '14:05'],
    ...['2026', '46106.5', '202603251405', '', 'now', 1e30, NaN, true],
  ])('refuses %j', (value) => {
    expect(parseTime(value)).toBeNull();
  });

  it('reads back what Date writes, and each unit of the epoch', () => {
    const times = fc.integer({ min: 1e12, max: 4e12 });
    fc.assert(
      fc.property(times, (time) => {
        const date = new Date(time);
        const exact = [
          date.toISOString(),
          time,
          time / 1e3,
          time * 1e3,
          time * 1e6,
          `${time}000000`,
        ];
        expect(exact.map(parseTime)).toEqual(exact.map(() => time));
        expect(parseTime(date.toUTCString())).toBe(time - (time % 1000));
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

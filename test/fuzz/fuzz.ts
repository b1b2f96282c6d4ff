import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { InputError } from '../../libs/errors/errors.js';
import { LONG } from '../long.js';

const SEED = Number(process.env.ONPOLICY_TEST_SEED ?? 1);
const LONG_FACTOR = 50;

/** A seeded test of many cases. A failure prints its seed, and the smallest case that was found. */
export function fuzz<T>(
  name: string,
  runs: number,
  cases: fc.Arbitrary<T>,
  check: (given: T) => unknown,
): void {
  const property = fc.asyncProperty(cases, async (given) => void (await check(given)));
  const numRuns = LONG ? LONG_FACTOR * runs : runs;
  it(name, () => fc.assert(property, { seed: SEED, numRuns }), LONG ? 3_600_000 : undefined);
}

/** What was read, or undefined for a refusal. Any other error is a fault of the parser's. */
export function orRefusal<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    expect(error.message).not.toBe('');
    return undefined;
  }
}

/** Any sequence of a grammar's own pieces, which reaches further into a parser than noise does. */
export const soup = (pieces: string[], maxLength = 30): fc.Arbitrary<string> =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((all) => all.join(''));

const place = fc.noBias(fc.nat(2 ** 30));

/** Samples with a few spans cut out, or replaced by noise or by one of `pieces`. */
export function damaged(samples: fc.Arbitrary<Buffer>, pieces = ['']): fc.Arbitrary<Buffer> {
  const noise = fc.uint8Array({ maxLength: 3 });
  const insert = fc.oneof(noise, fc.constantFrom(...pieces.map((piece) => Buffer.from(piece))));
  const edits = fc.array(fc.tuple(place, fc.constantFrom(0, 0, 1, 1, 2, 9, 200), insert), {
    maxLength: 3,
  });
  return fc.tuple(samples, edits).map(([sample, all]) =>
    all.reduce((bytes, [where, length, inserted]) => {
      const at = where % (bytes.length + 1);
      return Buffer.concat([bytes.subarray(0, at), inserted, bytes.subarray(at + length)]);
    }, sample),
  );
}

const ODD = [
  ...[null, true, 0, -1, 0.5, 2 ** 31, 2 ** 53, 1e308, '', ' ', '0', '\ud800', 'x'.repeat(300)],
  ...['__proto__', 'constructor', [], [null], [[]], [{}], {}, { toString: 0, length: 2 }],
];

function holdersIn(value: unknown): [holder: object, key: string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, member]): [object, string][] => [
    [value, key],
    ...holdersIn(member),
  ]);
}

/** Samples that are still JSON, with a few members left out, made odd, or copied from elsewhere. */
export function reshaped<T>(...samples: T[]): fc.Arbitrary<T> {
  const change = fc.oneof(
    fc.constantFrom<unknown>(undefined, ...ODD).map((value) => ({ value })),
    place,
  );
  const edits = fc.array(fc.tuple(place, change), { minLength: 1, maxLength: 3 });
  const copy = <V>(value: V): V =>
    value === undefined ? value : JSON.parse(JSON.stringify(value));
  return fc.tuple(fc.constantFrom(...samples), edits).map(([sample, all]) => {
    const result = copy(sample);
    const holders = holdersIn(result);
    const at = (where: number) => holders[where % holders.length]!;
    for (const [where, to] of all) {
      const value: unknown = typeof to === 'number' ? Reflect.get(...at(to)) : to.value;
      Reflect.set(...at(where), copy(value));
    }
    return copy(result);
  });
}

/** Cuts a text or bytes into pieces at these places. */
export function cutAt<T extends string | Buffer>(whole: T, places: number[]): T[] {
  const ends = [...places.map((at) => at % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end) as T);
}

export const cuts = fc.array(place, { maxLength: 6 });

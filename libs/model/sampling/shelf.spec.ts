import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { MissingAdapter, Shelf, type Loan } from './shelf.js';

/** Each folder holds an adapter that is told by its `alpha`. */
async function shelfOf(capacity: number, count: number) {
  const names = Array.from({ length: count }, (_, at) => String(at));
  const folders = new Map(names.map((name) => [name, Number(name)]));
  const reads: string[] = [];
  const held = { now: 0, most: 0 };
  const read = async (path: string) => {
    reads.push(path);
    held.most = Math.max(held.most, ++held.now);
    await setImmediate();
    if (!folders.has(path)) throw new Error(`${path} is missing`);
    return { rank: 1, alpha: folders.get(path)!, matrices: {} };
  };
  const shelf = new Shelf(capacity, read, () => held.now--);
  await Promise.all(names.map((name) => shelf.add(name, name)));
  reads.length = 0;
  return { shelf, folders, reads, held };
}

describe('a shelf of adapters', () => {
  it('reads again only the one that was lent longest ago', async () => {
    const { shelf, reads } = await shelfOf(2, 3);
    for (const name of '121020') (await shelf.lend(name)).giveBack();
    expect(reads).toEqual(['0', '2']);
  });

  it('has a request wait for a place, ahead of later ones', async () => {
    const { shelf } = await shelfOf(1, 2);
    const first = await shelf.lend('1');
    const order: number[] = [];
    const use = ({ adapter, giveBack }: Loan) => (order.push(adapter.alpha), giveBack());
    const waiting = [...'01'].map((name) => shelf.lend(name).then(use));
    await setImmediate();
    expect(order).toEqual([]);
    first.giveBack();
    await Promise.all(waiting);
    expect(order).toEqual([0, 1]);
  });

  it('never serves other weights under a name', async () => {
    const { shelf, folders, held } = await shelfOf(1, 3);
    folders.set('0', 9).delete('1');
    await expect(shelf.lend('0')).rejects.toThrow('"0" was unloaded: 0 has changed');
    await expect(shelf.lend('1')).rejects.toThrow('1 is missing');
    await expect(shelf.lend('1')).rejects.toThrow(MissingAdapter);
    expect([shelf.list(), held.now]).toEqual([[{ name: '2', path: '2' }], 0]);
  });

  it('keeps a removed adapter for its loans, beside a new one of its name', async () => {
    const { shelf, held } = await shelfOf(2, 2);
    const old = await shelf.lend('0');
    expect([shelf.remove('0'), shelf.remove('0')]).toEqual([true, false]);
    await shelf.add('0', '1');
    const fresh = await shelf.lend('0');
    expect([old.adapter.alpha, fresh.adapter.alpha, held.now]).toEqual([0, 1, 2]);
    expect(fresh.key).not.toBe(old.key);
    old.giveBack();
    expect(held.now).toBe(1);
  });

  it('gives each request its own adapter within its capacity, however they overlap', async () => {
    const requests = fc.array(fc.tuple(fc.nat(9), fc.nat(3), fc.nat(3)), { maxLength: 40 });
    const property = fc.asyncProperty(
      fc.integer({ min: 1, max: 4 }),
      requests,
      async (size, all) => {
        const { shelf, held } = await shelfOf(size, 10);
        const served = all.map(async ([name, delay, length]) => {
          for (let turn = 0; turn < delay; turn++) await setImmediate();
          const loan = await shelf.lend(String(name));
          for (let turn = 0; turn < length; turn++) await setImmediate();
          loan.giveBack();
          return loan.adapter.alpha;
        });
        expect(await Promise.all(served)).toEqual(all.map(([name]) => name));
        expect(held.most).toBe(size);
      },
    );
    await fc.assert(property, { seed: 1 });
  });
});

import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { InputError } from '../errors/errors.js';
import type { Entry } from '../log/log.js';
import { encode } from '../records/codec.js';
import { CursorExpired, formatCursor } from './cursor.js';
import { Outage } from './outage.js';
import { readPage, shorten, type StreamLog } from './page.js';
import { parseQuery } from './query.js';

/** A record of policy a or b, bytes that are no record, or an offset with no entry, as on Kafka. */
type Slot = 'a' | 'b' | 'garbage' | 'gap';

class GappedLog implements StreamLog {
  readonly starts: number[];
  beforeRead = (): void => undefined;

  constructor(
    readonly slots: Slot[][],
    private readonly readSize = 3,
  ) {
    this.starts = slots.map(() => 0);
  }

  async extents() {
    return this.slots.map(({ length: end }, partition) => {
      return { partition, start: this.starts[partition]!, end };
    });
  }

  async read(_topic: string, partition: number, from: number): Promise<Entry[]> {
    this.beforeRead();
    const entries: Entry[] = [];
    const slots = this.slots[partition]!;
    let offset = Math.max(from, this.starts[partition]!);
    for (; offset < slots.length && entries.length < this.readSize; offset++) {
      const policy = slots[offset]!;
      if (policy === 'gap') continue;
      const record = { policy, batch_id: `${partition}/${offset}`, reason: '' };
      const bytes = encode({ type: 'training_failed', ...record });
      const value = policy === 'garbage' ? bytes.subarray(1) : bytes;
      entries.push({ partition, offset, time: 0, key: policy, value });
    }
    return entries;
  }
}

async function read(log: StreamLog, parameters = {}, keep = Infinity, signal?: AbortSignal) {
  const query = parseQuery('checkpoints', parameters, ['a', 'b']);
  const whole = await readPage(log, 'checkpoints', query, signal ?? new AbortController().signal);
  const { items, cursor, more } = shorten(whole, keep);
  const ids = items.map(({ record }) => ('batch_id' in record ? record.batch_id! : ''));
  return { ids, cursor: formatCursor(cursor), more };
}

describe('readPage', () => {
  it('gives each record once and in order, however it is paged and appended to', async () => {
    const slot = fc.constantFrom<Slot>('a', 'b', 'garbage', 'gap');
    const step = fc.record({
      appended: fc.array(fc.tuple(fc.nat(2), slot)),
      limit: fc.integer({ min: 1, max: 8 }),
      keep: fc.integer({ min: 1, max: 8 }),
    });
    const policies = fc.constantFrom('a', undefined);
    const property = fc.asyncProperty(fc.array(step), policies, async (steps, policy) => {
      const log = new GappedLog([[], [], []]);
      let page = await read(log);
      const seen: string[] = [];
      const turn = async (limit: number, keep?: number): Promise<void> => {
        page = await read(log, { cursor: page.cursor, policy, limit }, keep);
        expect(page.ids.length).toBeLessThanOrEqual(limit);
        seen.push(...page.ids);
      };
      for (const { appended, limit, keep } of steps) {
        for (const [partition, added] of appended) log.slots[partition]!.push(added);
        await turn(limit, keep);
      }
      while (page.more) await turn(5);

      const wanted = policy ? [policy] : ['a', 'b'];
      const expected = log.slots.flatMap((slots, partition) =>
        slots.flatMap((held, offset) => (wanted.includes(held) ? `${partition}/${offset}` : [])),
      );
      expect(seen.sort((x, y) => parseInt(x) - parseInt(y))).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('lets no busy partition starve another', async () => {
    const log = new GappedLog([Array<Slot>(50).fill('a'), [], ['a', 'a', 'a']]);
    const first = await read(log, { limit: 2 });
    const second = await read(log, { limit: 2, cursor: first.cursor });
    expect([first.ids, second.ids]).toEqual([
      ['0/0', '0/1'],
      ['2/0', '2/1'],
    ]);
  });

  it('ends a page that has passed over much, without waiting', async () => {
    const log = new GappedLog([[...Array<Slot>(50_000).fill('b'), 'a']], 10_000);
    const first = await read(log, { policy: 'a', wait: '60' });
    expect(first).toMatchObject({ ids: [], more: true });
    expect((await read(log, { policy: 'a', cursor: first.cursor })).ids).toEqual(['0/50000']);
  });

  it("goes on waiting past another policy's records", async () => {
    const log = new GappedLog([['b']]);
    const arriving: Slot[] = ['a', 'b'];
    log.beforeRead = () => void setImmediate(() => log.slots[0]!.push(...arriving.splice(-1)));
    expect((await read(log, { policy: 'a', wait: '60' })).ids).toEqual(['0/2']);
  });

  it('stops waiting when the caller leaves', async () => {
    const log = new GappedLog([['gap']]);
    const caller = new AbortController();
    let reads = 0;
    log.beforeRead = () => void (++reads === 2 && caller.abort());
    await read(log, { wait: '60' }, Infinity, caller.signal);
    expect(reads).toBe(2);
  });

  it('refuses a cursor whose records expired, even during the read', async () => {
    const log = new GappedLog([['a', 'a', 'a']]);
    const { cursor } = await read(log, { limit: 1 });
    log.beforeRead = () => void (log.starts[0] = 2);
    await expect(read(log, { cursor })).rejects.toThrow(CursorExpired);
    await expect(read(log, { cursor })).rejects.toThrow('at offset 1 of partition 0');
    expect((await read(log)).ids).toEqual(['0/2']);
  });

  it('keeps a cursor that lost only a transaction marker', async () => {
    const log = new GappedLog([['a', 'gap']]);
    const { cursor } = await read(log);
    log.starts[0] = 2;
    log.slots[0]!.push('a');
    expect((await read(log, { cursor })).ids).toEqual(['0/2']);
  });

  it('refuses a cursor that waited behind a transaction, whose records have expired since', async () => {
    const log = new GappedLog([['a', 'gap', 'gap']]);
    const behindIt = {
      read: log.read.bind(log),
      extents: async () => [{ partition: 0, start: 0, end: 3, stable: 1 }],
    };
    const { cursor } = await read(behindIt);
    log.slots[0] = ['a', 'a', 'a', 'gap'];
    log.starts[0] = 2;
    await expect(read(log, { cursor })).rejects.toThrow(CursorExpired);
  });

  it('refuses the cursor of a longer or wider log', async () => {
    const log = new GappedLog([['a']]);
    for (const other of [new GappedLog([['a', 'a']]), new GappedLog([[], []])]) {
      const { cursor } = await read(other);
      await expect(read(log, { cursor })).rejects.toThrow(InputError);
    }
  });

  it('reports a log that fails as an outage', async () => {
    const log = new GappedLog([['a']]);
    log.beforeRead = () => {
      throw new Error('no leader');
    };
    await expect(read(log)).rejects.toThrow(Outage);
  });
});

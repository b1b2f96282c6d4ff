import { setMaxListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import type { Claim, Entry, Log, Message } from '../libs/log/log.js';
import type { Topic } from '../libs/records/codec.js';
import { eventually } from './eventually.js';

export const consumer = { group: 'test', topic: 'observations' } as const;
const never = new AbortController().signal;

export const message = (text: string, topic: Topic = consumer.topic, partition = 0): Message => ({
  topic,
  partition,
  key: 'k',
  value: Buffer.from(text),
});

export const textsOf = (entries: Entry[]): string[] => entries.map(({ value }) => value.toString());

export async function readAll(log: Log, topic: Topic, partition = 0): Promise<Entry[]> {
  let all: Entry[] = [];
  for (;;) {
    const entries = await log.read(topic, partition, (all.at(-1)?.offset ?? -1) + 1);
    if (entries.length === 0) return all;
    all = all.concat(entries);
  }
}

/** What every adapter of the log port must do. `create` gives the opener of a new, empty log. */
export function describeLogContract(
  name: string,
  create: () => (partitions?: number) => Promise<Log>,
): void {
  describe(`${name}, as a log`, () => {
    let open: ReturnType<typeof create>;
    let log: Log;

    const texts = async (topic: Topic = consumer.topic) => textsOf(await readAll(log, topic));
    const onFirstPartition = (work: (claim: Claim) => Promise<void>) =>
      log.consume(consumer, never, (claim) =>
        claim.partition === 0 ? work(claim) : Promise.resolve(),
      );

    beforeEach(async () => {
      open = create();
      log = await open(3);
    });
    afterEach(() => log.close());

    it('stamps entries, and keeps them and its partition count across a reopening', async () => {
      const before = log.now();
      await log.append([message('a'), { ...message('b'), key: null }]);
      await log.close();
      await expect(open(4)).rejects.toThrow(/log.partitions is 4, but .* has 3/);
      log = await open();
      await log.append([message('c')]);
      const entries = await log.read(consumer.topic, 0, 1);
      expect(entries).toEqual([
        { partition: 0, offset: 1, time: expect.any(Number), key: null, value: Buffer.from('b') },
        { partition: 0, offset: 2, time: expect.any(Number), key: 'k', value: Buffer.from('c') },
      ]);
      const times = [before, ...entries.map(({ time }) => time), log.now()];
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(await log.extents(consumer.topic)).toEqual([
        { partition: 0, start: 0, end: 3 },
        { partition: 1, start: 0, end: 0 },
        { partition: 2, start: 0, end: 0 },
      ]);
      expect(await log.extents('checkpoints')).toHaveLength(1);
    });

    it('keeps the order of appends that were not awaited, whatever their sizes', async () => {
      const sent = Array.from({ length: 300 }, (_, n) =>
        String(n).padEnd(n % 50 === 7 ? 500_000 : 0),
      );
      const pairs = Array.from({ length: 150 }, (_, n) => sent.slice(2 * n, 2 * n + 2));
      await Promise.all(pairs.map((pair) => log.append(pair.map((text) => message(text)))));
      expect((await texts()).map(Number)).toEqual(sent.map(Number));
    });

    it('keeps a key in one partition, and uses them all', async () => {
      const keys = Array.from({ length: 60 }, (_, index) => `key-${index % 30}`);
      await log.append(keys.map((key) => ({ topic: 'usage', key, value: Buffer.alloc(1) })));
      const seen = await Promise.all([0, 1, 2].map((p) => log.read('usage', p, 0)));
      const distinct = seen.map((entries) => new Set(entries.map(({ key }) => key)).size);
      expect(distinct).not.toContain(0);
      expect(distinct[0]! + distinct[1]! + distinct[2]!).toBe(30);
      expect(seen.flat().filter(({ fault }) => fault)).toEqual([]);
    });

    it('carries an entry of 16 MiB', async () => {
      const value = Buffer.alloc(16 * 1024 * 1024, 'onpolicy');
      await log.append([{ topic: 'checkpoints', key: 'k', value }]);
      const [entry] = await log.read('checkpoints', 0, 0);
      expect(entry!.value.equals(value)).toBe(true);
    });

    it('wakes waiting readers on an append, and on an abort', async () => {
      const stop = new AbortController();
      setMaxListeners(0, stop.signal);
      const wait = { waitMs: 1e9, signal: stop.signal };
      const woken = Array.from({ length: 100 }, () => log.read(consumer.topic, 0, 0, wait));
      const stopped = log.read(consumer.topic, 1, 0, wait);
      expect(await log.read(consumer.topic, 2, 0, { waitMs: 50 })).toEqual([]);
      await log.append([message('a')]);
      expect((await Promise.all(woken)).map(textsOf)).toEqual(woken.map(() => ['a']));
      stop.abort();
      expect(await stopped).toEqual([]);
    });

    it('reads nothing past the end', async () => {
      await log.append([message('a')]);
      expect(await log.read(consumer.topic, 0, 99)).toEqual([]);
      expect(await log.read(consumer.topic, 0, 99, { waitMs: 50 })).toEqual([]);
    });

    it('commits a position and its output together, or neither', async () => {
      await log.append([message('a'), message('b')]);
      await onFirstPartition(async (claim) => {
        await claim.commit({ offset: 1 }, [message('A', 'rewards')]);
        expect(await texts('rewards')).toEqual(['A']);
        const output = [message('B', 'rewards'), message('B', 'rewards', 9)];
        await expect(claim.commit({ offset: 2 }, output)).rejects.toThrow('no partition rewards/9');
      });
      expect(await texts('rewards')).toEqual(['A']);
      await onFirstPartition(async (claim) => {
        expect(textsOf(await claim.poll(0))).toEqual(['b']);
        expect(await claim.poll(0)).toEqual([]);
      });
    });

    it('has the next owner replay from where the last one said', async () => {
      await log.append([message('a'), message('b'), message('c')]);
      expect(await log.position(consumer, 0)).toEqual({ offset: 0, replayFrom: 0 });
      await onFirstPartition((claim) => claim.commit({ offset: 3, replayFrom: 1 }));
      expect(await log.position(consumer, 0)).toEqual({ offset: 3, replayFrom: 1 });
      expect((await log.position({ ...consumer, group: 'other' }, 0)).offset).toBe(0);
      await onFirstPartition(async (claim) => {
        expect(claim.position).toEqual({ offset: 3, replayFrom: 1 });
        expect(textsOf(await claim.poll(0))).toEqual(['b', 'c']);
      });
    });

    it('lets a group reach the end of what another stage committed', async () => {
      const stop = new AbortController();
      const reader = { group: 'next', topic: 'rewards' } as const;
      const seen: string[] = [];
      const reading = log.consume(reader, stop.signal, async (claim) => {
        while (!claim.signal.aborted) {
          const entries = await claim.poll(1e9);
          seen.push(...textsOf(entries));
          if (entries.length > 0) await claim.commit({ offset: entries.at(-1)!.offset + 1 });
        }
      });
      await onFirstPartition(async (claim) => {
        for (const text of 'ABC') await claim.commit(claim.position, [message(text, 'rewards')]);
      });
      const [extent] = await log.extents('rewards');
      await eventually(async () =>
        expect((await log.position(reader, 0)).offset).toBe(extent!.end),
      );
      expect(seen).toEqual(['A', 'B', 'C']);
      stop.abort();
      await reading;
    });

    it('ends the other claims when one fails', async () => {
      const consuming = log.consume(consumer, never, async (claim) => {
        if (claim.partition === 1) throw new Error('broken');
        while (!claim.signal.aborted) await claim.poll(1e9);
      });
      await expect(consuming).rejects.toThrow('broken');
    });
  });
}

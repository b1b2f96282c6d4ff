import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { describeLogContract } from '../../test/log-contract.js';
import { scratchFolder } from '../../test/scratch.js';
import type { Topic } from '../records/codec.js';
import { LmdbLog } from './lmdb-log.js';
import type { Claim, Message } from './log.js';

const consumer = { group: 'test', topic: 'usage' } as const;
const never = new AbortController().signal;

let folder: string;
let time: number;
let log: LmdbLog;

const open = (partitions?: number) => LmdbLog.open({ folder, partitions, now: () => time });
const message = (text: string, topic: Topic = 'usage'): Message => ({
  topic,
  partition: 0,
  key: 'k',
  value: Buffer.from(text),
});
const texts = async (topic: Topic = 'usage') =>
  (await log.read(topic, 0, 0)).map(({ value }) => value.toString());
const onFirstPartition = (work: (claim: Claim) => Promise<void>) =>
  log.consume(consumer, never, async (claim) => (claim.partition === 0 ? work(claim) : undefined));

describeLogContract('LmdbLog', () => {
  const folder = scratchFolder();
  return (partitions) => LmdbLog.open({ folder, partitions });
});

describeLogContract('LmdbLog that writes through another', () => {
  const folder = scratchFolder();
  return async (partitions) => {
    const writer = await LmdbLog.open({ folder, partitions });
    const reader = await LmdbLog.open({ folder, through: (write) => writer.store(write) });
    writer.onAppended = (places) => reader.notice(places);
    const close = reader.close.bind(reader);
    return Object.assign(reader, { close: () => writer.close().then(close) });
  };
});

describe('LmdbLog', () => {
  beforeEach(async () => {
    [folder, time] = [scratchFolder(), 1000];
    log = await open(3);
  });
  afterEach(() => log.close());

  it('stamps entries, and keeps them in order across a reopening', async () => {
    await Promise.all([log.append([message('a'), message('b')]), log.append([message('c')])]);
    await log.close();
    log = await open();
    time = 2000;
    await log.append([message('d')]);
    expect(await log.read('usage', 0, 2)).toEqual([
      { partition: 0, offset: 2, time: 1000, key: 'k', value: Buffer.from('c') },
      { partition: 0, offset: 3, time: 2000, key: 'k', value: Buffer.from('d') },
    ]);
  });

  it('reads from any offset of a large append', async () => {
    const sent = Array.from({ length: 30 }, (_, index) => String(index).repeat(index * 300));
    await log.append(sent.map((text) => message(text)));
    for (let from = 0; from <= sent.length; from++) {
      const read = await log.read('usage', 0, from);
      expect(read.map(({ offset, value }) => value.toString() === sent[offset])).toEqual(
        sent.slice(from).map(() => true),
      );
    }
    expect((await log.extents('usage'))[0]).toEqual({ partition: 0, start: 0, end: 30 });
  });

  it('expires old entries, but never checkpoints, and never reuses an offset', async () => {
    await log.append([message('old'), message('kept', 'checkpoints')]);
    time = 5000;
    await log.append([message('new')]);
    expect(await log.expire(1000)).toBe(1);
    expect([await texts(), await texts('checkpoints')]).toEqual([['new'], ['kept']]);
    time = 9000;
    await log.expire(1000);
    expect((await log.extents('usage'))[0]).toEqual({ partition: 0, start: 2, end: 2 });
  });

  it('expires nothing that a group has yet to read or would replay', async () => {
    await log.append([message('a')]);
    await log.append([message('b'), message('c')]);
    await onFirstPartition(() => Promise.resolve());
    time = 9000;
    expect(await log.expire(1)).toBe(0);
    await onFirstPartition((claim) => claim.commit({ offset: 3, replayFrom: 2 }));
    await log.expire(1);
    expect(await texts()).toEqual(['b', 'c']);
  });
});

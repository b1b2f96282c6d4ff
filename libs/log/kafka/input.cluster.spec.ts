import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Admin, Producer } from 'kafkajs';
import { runJava } from '../../../infra/kafka/jars.js';
import { eventually } from '../../../test/eventually.js';
import { holdClaims, useKafka } from '../../../test/kafka-logs.js';
import { consumer, message, readAll, textsOf } from '../../../test/log-contract.js';
import { packagePath } from '../../package/paths.js';
import { InputError } from '../../errors/errors.js';
import { decode } from '../../records/codec.js';
import { REWARDER, SCORER } from '../lag.js';
import type { Log } from '../log.js';
import { deadLetter, toMessage } from '../topics.js';
import { checkKafka } from './checks.js';

const kafka = useKafka();
const GZIP = 1;

const lettersOf = async (log: Log) =>
  (await readAll(log, 'dead-letters')).map(({ value }) => decode('dead-letters', value));
const errorsOf = async (options: Parameters<typeof checkKafka>[0]) =>
  (await checkKafka(options))
    .filter(({ level }) => level === 'error')
    .map(({ subject, message }) => `${subject}: ${message}`);

describe('what others do to the topics', () => {
  let admin: Admin;
  let producer: Producer;

  beforeAll(async () => {
    [admin, producer] = [kafka.stock().admin(), kafka.stock().producer()];
    await Promise.all([admin.connect(), producer.connect()]);
  });
  afterAll(() => Promise.all([admin.disconnect(), producer.disconnect()]));

  it("reads every codec of Kafka's Java client, and agrees with it on partitions", async () => {
    const { open, prefix } = kafka.newLog();
    const log = await open({ partitions: 3 });
    const source = packagePath('test', 'CompressingProducer.java');
    await runJava(source, [kafka.broker().brokers.join(), `${prefix}usage`]);
    const entries = (await Promise.all([0, 1, 2].map((p) => readAll(log, 'usage', p)))).flat();
    expect(new Set(entries.map(({ key }) => key)).size).toBe(200);
    const isWrong = ({ key, value, fault }: (typeof entries)[0]) =>
      fault !== undefined || value.toString() !== key!.repeat(1000);
    expect(entries.filter(isWrong).map(({ key, fault }) => [key, fault])).toEqual([]);
  });

  it('marks a misplaced key, and passes over nulls', async () => {
    const { open, prefix } = kafka.newLog();
    const log = await open();
    const messages = [
      // Kafka's own tests give this key the hash -790332482, which is even.
      { partition: 1, key: 'foobar', value: 'misplaced' },
      { partition: 1, key: null, value: null },
      { partition: 0, key: 'foobar', value: 'placed' },
    ];
    await producer.send({ topic: `${prefix}usage`, messages });
    const [misplaced, nulls] = await readAll(log, 'usage', 1);
    expect(misplaced!.fault).toMatch(/belongs on partition 0.*partitioner=murmur2_random/);
    expect(nulls).toMatchObject({ key: null, value: Buffer.alloc(0) });
    expect((await readAll(log, 'usage', 0))[0]).not.toHaveProperty('fault');
  });

  it('has room for the dead letter of any record, however it was compressed', async () => {
    const { open, prefix } = kafka.newLog();
    const log = await open();
    for (const mebibytes of [18, 21]) {
      const messages = [{ partition: 0, value: Buffer.alloc(mebibytes * 1024 * 1024) }];
      await producer.send({ topic: `${prefix}usage`, compression: GZIP, messages });
    }
    const entries = await readAll(log, 'usage');
    await log.append(entries.map((entry) => toMessage(deadLetter('usage', entry, entry.fault))));
    const letters = await lettersOf(log);
    expect(letters.map(({ bytes }) => bytes.length)).toEqual([18 * 1024 * 1024, 1024]);
    expect(letters[1]!.cause).toMatch('over the limit of 18874368 bytes');
    await expect(log.append([message('x'.repeat(19e6))])).rejects.toThrow('too large');
  });

  it('alerts on added partitions, hides them from the stages, and reports their records', async () => {
    const { open, options, prefix, alerts } = kafka.newLog();
    const log = await open();
    const members = [SCORER, { ...SCORER, group: 'warehouse' }].map((to) => holdClaims(log, to));
    const topic = `${prefix}usage`;
    await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
    await eventually(() => expect(alerts).toHaveLength(1));
    expect(alerts[0]).toEqual({
      kind: 'partition_count_changed',
      message: expect.stringContaining('has 3 partitions, but the log was created with 2'),
    });

    await producer.send({ topic, messages: [{ partition: 2, key: 'c', value: 'stray' }] });
    const strays = { group: 'strays', topic: 'usage' } as const;
    await eventually(async () => expect((await log.position(strays, 2)).offset).toBe(1));
    expect(await lettersOf(log)).toMatchObject([
      {
        topic: 'usage',
        partition: 2,
        bytes: Buffer.from('stray'),
        cause: expect.stringContaining('was added'),
      },
    ]);
    for (const member of members) expect(member.claims).toHaveLength(2);
    expect(await (await open()).extents('usage')).toHaveLength(2);
    expect(await errorsOf(options)).toEqual([expect.stringContaining('has 3 partitions')]);
  });

  it('reports records that expired unread once, and reads on', async () => {
    const { open, options, prefix, alerts } = kafka.newLog();
    const log = await open();
    await log.append([...'abcde'].map((text) => message(text)));
    const first = holdClaims(log, REWARDER);
    await (await eventually(() => first.claimOn(0))).commit({ offset: 1 });
    await first.leave();
    const topic = prefix + consumer.topic;
    await admin.fetchTopicOffsets(topic); // kafkajs deletes only from a topic that it has looked up.
    await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '3' }] });
    expect(await errorsOf(options)).toEqual([expect.stringMatching(/offsets 1 to 2 .* expired/)]);
    expect(textsOf(await log.read(consumer.topic, 0, 0))).toEqual(['d', 'e']);

    for (let owner = 0; owner < 2; owner++) {
      const member = holdClaims(log, REWARDER);
      const claim = await eventually(() => member.claimOn(0));
      expect(textsOf(await claim.poll(0))).toEqual(['d', 'e']);
      await claim.commit({ offset: 4, replayFrom: claim.position.replayFrom });
      await member.leave();
    }
    const cause = `offsets 1 to 2 of ${topic}/0 expired before group ${prefix}rewarder.observations could read them`;
    expect(alerts).toEqual([{ kind: 'records_expired', message: cause }]);
    expect(await lettersOf(log)).toMatchObject([{ topic: consumer.topic, offset: 1, cause }]);
    expect(await errorsOf(options)).toEqual([]);
  });

  it('reports expired records to a group that has no offsets', async () => {
    const { open, prefix, alerts } = kafka.newLog();
    const log = await open();
    await log.append([...'abc'].map((text) => message(text)));
    const topic = prefix + consumer.topic;
    await admin.fetchTopicOffsets(topic);
    await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '2' }] });
    const member = holdClaims(log, REWARDER);
    expect(textsOf(await (await eventually(() => member.claimOn(0))).poll(0))).toEqual(['c']);
    await member.leave();
    expect(alerts).toEqual([
      { kind: 'records_expired', message: expect.stringMatching(/^offsets 0 to 1 /) },
    ]);
  });

  it('says when a stage is kept waiting', async () => {
    const { open, prefix } = kafka.newLog();
    let stalls = 0;
    const member = holdClaims(await open({ onStall: () => stalls++ }), REWARDER);
    const claim = await eventually(() => member.claimOn(0));
    await admin.deleteTopics({ topics: [prefix + consumer.topic] });
    const polling = claim.poll(1e9).catch(() => undefined);
    await eventually(() => expect(stalls).toBeGreaterThan(0));
    await Promise.all([member.leave(), polling]);
  });

  it('is copied into one warehouse, until a rebuild takes over', async () => {
    const { open } = kafka.newLog();
    const into = (name: string, takeOver = false) => open({ warehouse: { name, takeOver } });
    await Promise.all([into('one'), into('one'), open()]);
    await expect(into('two')).rejects.toThrow(
      'is copied into one, and this process would copy into two',
    );
    await into('two', true);
    await into('two');
    await expect(into('one')).rejects.toThrow('is copied into two');
  });

  it('refuses a record that its topic is too small for as bad input', async () => {
    const { open, prefix } = kafka.newLog();
    const configEntries = [{ name: 'message.timestamp.type', value: 'LogAppendTime' }];
    const topics = [{ topic: prefix + consumer.topic, numPartitions: 2, configEntries }];
    await admin.createTopics({ topics, waitForLeaders: false });
    const appending = (await open()).append([message('x'.repeat(2_000_000))]);
    await expect(appending).rejects.toThrow(InputError);
    await expect(appending).rejects.toThrow('max.message.bytes');
  });

  it("refuses a topic that keeps its producers' times, and the doctor lists its faults", async () => {
    const { open, options, prefix } = kafka.newLog();
    await admin.createTopics({
      topics: [{ topic: `${prefix}checkpoints` }],
      waitForLeaders: false,
    });
    const findings = await eventually(async () => {
      const all = await checkKafka(options);
      const found = all.filter(({ subject }) => subject === `topic ${prefix}checkpoints`);
      expect(found).toHaveLength(4);
      return found;
    });
    expect(findings.map(({ level, message }) => `${level}: ${message}`)).toEqual([
      expect.stringMatching(/^error: .*message.timestamp.type=CreateTime/),
      expect.stringMatching(/^error: keeps records for only 7d. Set retention.ms=-1/),
      expect.stringMatching(/^warning: .*Set max.message.bytes=20971520/),
      expect.stringMatching(/^warning: has replication factor 1/),
    ]);
    const topics = (await admin.listTopics()).filter((name) => name.startsWith(prefix));
    expect(topics).toEqual([`${prefix}checkpoints`]);
    await expect(open()).rejects.toThrow('Set it to LogAppendTime');
  });
});

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { describe, expect, it } from '@jest/globals';
import { eventually } from '../../../test/eventually.js';
import { holdClaims, useKafka } from '../../../test/kafka-logs.js';
import { consumer, message, readAll, textsOf } from '../../../test/log-contract.js';
import { packagePath } from '../../package/paths.js';

const kafka = useKafka();
const lease = { group: 'controller', topic: 'checkpoints' } as const;

describe('a group on Kafka', () => {
  it('moves only the partitions that it must, with their positions', async () => {
    // No session can time out here, so only a clean leave can hand a partition back.
    const { open } = kafka.newLog({ session_timeout: '5m' });
    const log = await open();
    await log.append([0, 1].flatMap((p) => [...'ab'].map((t) => message(t, consumer.topic, p))));
    const first = holdClaims(log, consumer);
    await eventually(() => expect(first.held()).toHaveLength(2));
    for (const claim of first.held()) await claim.commit({ offset: 2, replayFrom: 1 });

    const second = holdClaims(await open(), consumer);
    await eventually(() => expect([first.held().length, second.held().length]).toEqual([1, 1]));
    const moved = second.held()[0]!;
    expect(first.claims).toHaveLength(2);
    expect(moved.position).toEqual({ offset: 2, replayFrom: 1 });
    expect(textsOf(await moved.poll(0))).toEqual(['b']);
    const lost = first.claims.find(({ partition }) => partition === moved.partition)!;
    await expect(lost.commit({ offset: 0 })).rejects.toThrow('was lost');
    await expect(lost.poll(0)).rejects.toThrow('was lost');

    await second.leave();
    await eventually(() => expect(first.held()).toHaveLength(2));
    expect(first.claims).toHaveLength(3);
  });

  it('lets a frozen and thawed owner commit nothing', async () => {
    const { open, options } = kafka.newLog({ session_timeout: '4s' });
    const args = [{ ...options, logger: null }, lease].map((value) => JSON.stringify(value));
    const child = spawn(process.execPath, [packagePath('test', 'lease-holder.js'), ...args], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const answer = async () => (await lines.next()).value;
    try {
      expect(await answer()).toBe('leading');
      child.stdin.write('before\n');
      expect(await answer()).toBe('committed');

      child.kill('SIGSTOP');
      child.stdin.write('stale\n');
      const log = await open({ settings: { ...options.settings, session_timeout: 60_000 } });
      const standby = holdClaims(log, lease);
      const claim = await eventually(() => standby.claimOn(0));
      child.kill('SIGCONT');
      expect(await answer()).toBe('refused');
      await claim.commit(claim.position, [message('after', 'checkpoints')]);
      expect(textsOf(await readAll(log, 'checkpoints'))).toEqual(['before', 'after']);
    } finally {
      child.kill('SIGKILL');
    }
  });

  it("claims again after a stale process has taken its id, and aborts that one's output", async () => {
    const { open, prefix } = kafka.newLog();
    const log = await open();
    const member = holdClaims(log, lease);
    const fenced = await eventually(() => member.claimOn(0));
    const stale = kafka.stock().producer({ transactionalId: `${prefix}controller.checkpoints.0` });
    await stale.connect();
    const transaction = await stale.transaction();
    await transaction.send({ topic: `${prefix}checkpoints`, messages: [{ value: 'stale' }] });

    const output = [message('rightful', 'checkpoints')];
    await expect(fenced.commit({ offset: 1 }, output)).rejects.toThrow(/epoch/);
    expect(fenced.signal.aborted).toBe(true);
    const claim = await eventually(() => member.claimOn(0));
    expect(claim.position.offset).toBe(0);
    await claim.commit(claim.position, output);
    await expect(transaction.commit()).rejects.toThrow(/epoch/);
    await stale.disconnect();
    expect(textsOf(await readAll(log, 'checkpoints'))).toEqual(['rightful']);
  });

  it('hides aborted records, and does not take an open transaction for the end', async () => {
    const { open, prefix } = kafka.newLog();
    const log = await open();
    const other = kafka.stock().producer({ transactionalId: `${prefix}other` });
    await other.connect();
    const begin = async (value: string) => {
      const transaction = await other.transaction();
      // kafkajs's own consumer mistakes this key for a marker's.
      const messages = [0, 1].map(() => ({ key: Buffer.alloc(4), value }));
      await transaction.send({ topic: `${prefix}checkpoints`, messages });
      return transaction;
    };
    await (await begin('aborted')).abort();
    const pending = await begin('kept');
    const member = holdClaims(log, lease);
    const claim = await eventually(() => member.claimOn(0));
    const polled = claim.poll(0);
    await eventually(async () => expect((await log.position(lease, 0)).offset).toBe(3));
    expect(await log.read('checkpoints', 0, 0)).toEqual([]);
    expect(await log.extents('checkpoints', true)).toMatchObject([{ end: 5, stable: 3 }]);
    await pending.commit();
    expect(textsOf(await polled)).toEqual(['kept', 'kept']);
    await (await begin('aborted')).abort();
    await other.disconnect();

    await claim.commit({ offset: 5 });
    expect(await claim.poll(0)).toEqual([]);
    expect((await log.position(lease, 0)).offset).toBe(9);
    expect(textsOf(await readAll(log, 'checkpoints'))).toEqual(['kept', 'kept']);
  });

  it('refuses appends and announces no end while the broker is down, then goes on', async () => {
    const log = await kafka.newLog({ session_timeout: '5m' }).open();
    const member = holdClaims(log, consumer);
    const claim = await eventually(() => member.claimOn(0));
    await log.append([message('before')]);
    expect(textsOf(await claim.poll(0))).toEqual(['before']);

    await kafka.broker().stop('SIGKILL');
    let isSettled = false;
    const committed = claim.commit({ offset: 1 }, [message('A', 'rewards')]);
    const polled = claim.poll(0).finally(() => (isSettled = true));
    await Promise.all([
      expect(log.append([message('refused')])).rejects.toThrow('cannot append'),
      expect(log.append([message('queued')])).rejects.toThrow('cannot append'),
      expect(log.read(consumer.topic, 0, 0)).rejects.toThrow('Kafka at 127.0.0.1'),
      expect(log.extents(consumer.topic)).rejects.toThrow('Kafka at 127.0.0.1'),
    ]);
    expect(isSettled).toBe(false);

    await kafka.broker().start();
    await Promise.all([committed, polled]);
    await eventually(() => log.append([message('after')]));
    expect(new Set(textsOf(await readAll(log, consumer.topic)))).toEqual(
      new Set(['before', 'after']),
    );
    expect(textsOf(await readAll(log, 'rewards'))).toEqual(['A']);
    expect(claim.signal.aborted).toBe(false);
  }, 180_000);
});

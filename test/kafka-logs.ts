import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import kafkajs from 'kafkajs';
import { pino } from 'pino';
import { startKafka, type KafkaOptions, type LocalKafka } from '../infra/kafka/local-kafka.js';
import { KafkaLog, type KafkaAlert, type KafkaLogOptions } from '../libs/log/kafka/kafka-log.js';
import { kafkaSettings } from '../libs/log/kafka/settings.js';
import type { Claim, Consumer, Log } from '../libs/log/log.js';

/** A real broker for one spec file, and logs on it that are closed after each test. */
export function useKafka(brokerOptions: () => Omit<KafkaOptions, 'folder'> = () => ({})) {
  // A scratch folder would be removed before the broker has stopped.
  const folder = mkdtempSync(join(tmpdir(), 'onpolicy-kafka-'));
  let broker: LocalKafka;
  let count = 0;
  const opened: Log[] = [];

  beforeAll(async () => {
    broker = await startKafka({ folder, ...brokerOptions() });
  }, 600_000);
  afterEach(() => Promise.all(opened.splice(0).map((log) => log.close())));
  afterAll(async () => {
    await broker.stop('SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  });

  return {
    broker: () => broker,
    /** Stock kafkajs, to play other producers and the administrator. */
    stock: () => new kafkajs.Kafka({ brokers: broker.brokers, logLevel: kafkajs.logLevel.NOTHING }),
    /** A log under prefixes of its own. Each `open` stands for one more process. */
    newLog(settings: object = {}) {
      const prefix = `t${++count}.`;
      const alerts: KafkaAlert[] = [];
      const options: KafkaLogOptions = {
        settings: kafkaSettings.parse({
          brokers: broker.brokers,
          topic_prefix: prefix,
          group_prefix: prefix,
          ...settings,
        }),
        partitions: 2,
        retentionMs: 864e5,
        schemaIds: { inference: 1 },
        logger: pino({ level: 'silent' }),
        onAlert: (alert) => alerts.push(alert),
      };
      const open = async (changes: Partial<KafkaLogOptions> = {}) => {
        const log = await KafkaLog.open({ ...options, ...changes });
        opened.push(log);
        return log;
      };
      return { prefix, options, alerts, open };
    },
  };
}

/** Joins a group and hands the claims to the test. Its work never polls. */
export function holdClaims(log: Log, consumer: Consumer) {
  const stop = new AbortController();
  const claims: Claim[] = [];
  const consuming = log.consume(consumer, stop.signal, async (claim) => {
    claims.push(claim);
    await once(claim.signal, 'abort');
  });
  const held = () => claims.filter(({ signal }) => !signal.aborted);
  return {
    claims,
    held,
    /** Throws unless it holds the partition now. */
    claimOn(partition: number): Claim {
      const claim = held().find((candidate) => candidate.partition === partition);
      if (!claim) throw new Error(`partition ${partition} is not held`);
      return claim;
    },
    leave: () => (stop.abort(), consuming),
  };
}

// One contestant's topics on the shared broker: what is put in, and what came out.
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { KafkaLog } from '../../../libs/log/kafka/kafka-log.js';
import { kafkaSettings, type KafkaSettings } from '../../../libs/log/kafka/settings.js';
import { awaitConsumers, offsetsOf, REWARDER } from '../../../libs/log/lag.js';
import { decode, type Topic } from '../../../libs/records/codec.js';
import { BUILTIN_IDS, byVersion } from '../../../libs/registry/builtin-ids.js';
import { check, seconds } from '../benchmark.js';
import type { Product } from '../product.js';
import { cpuSecondsOf } from '../resources.js';
import type { Round } from './rounds.js';

const RETENTION_MS = 7 * 24 * 3_600_000;
const MARKERS_MS = 1000;
const OUTPUTS: Topic[] = ['rewards', 'placements', 'dead-letters'];

export type Client = Pick<Product, 'pid' | 'cpuSeconds'>;

export interface Cost {
  seconds: number;
  clientCpuSeconds: number;
  brokerCpuSeconds: number;
}

export class Side {
  /** By topic and partition, how far the output has been checked. */
  private readonly checked = new Map<string, number>();

  private constructor(
    readonly settings: KafkaSettings,
    private readonly log: KafkaLog,
  ) {}

  static async open(name: string, brokers: string[]): Promise<Side> {
    const prefix = `${name}.`;
    const settings = kafkaSettings.parse({ brokers, topic_prefix: prefix, group_prefix: prefix });
    const log = await KafkaLog.open({
      settings,
      retentionMs: RETENTION_MS,
      schemaIds: byVersion(BUILTIN_IDS),
      logger: pino({ level: 'warn' }),
      onAlert: ({ message }) => check(false, message),
    });
    return new Side(settings, log);
  }

  /** The client is frozen while the round is appended, so that the broker's cost is its alone. */
  async play(round: Round, client: Client, brokerPid: number): Promise<Cost> {
    process.kill(client.pid, 'SIGSTOP');
    const before = await this.log
      .append(round.messages)
      .then(() => ({ client: client.cpuSeconds(), broker: cpuSecondsOf(brokerPid) }))
      .finally(() => process.kill(client.pid, 'SIGCONT'));
    const cost = {
      seconds: await seconds(() => awaitConsumers(() => offsetsOf(this.log, [REWARDER]))),
      clientCpuSeconds: client.cpuSeconds() - before.client,
      brokerCpuSeconds: cpuSecondsOf(brokerPid) - before.broker,
    };
    const missing = new Set(round.expected);
    await this.strikeOff(missing);
    // A commit's markers may reach the position before they reach the output.
    if (missing.size > 0) await sleep(MARKERS_MS).then(() => this.strikeOff(missing));
    check(
      missing.size === 0,
      `${missing.size} records never came on ${this.settings.topic_prefix}*`,
    );
    return cost;
  }

  close(): Promise<void> {
    return this.log.close();
  }

  /** The output must be what was expected, to the byte, and each record must come once. */
  private async strikeOff(missing: Set<string>): Promise<void> {
    const { topic_prefix: prefix } = this.settings;
    for (const topic of OUTPUTS) {
      for (const { partition } of await this.log.extents(topic)) {
        const name = `${prefix}${topic}/${partition}`;
        for (;;) {
          const entries = await this.log.read(topic, partition, this.checked.get(name) ?? 0);
          if (entries.length === 0) break;
          const wrong = entries.find(({ value }) => !missing.delete(value.toString('latin1')));
          check(!wrong, `${name} holds ${JSON.stringify(wrong && decode(topic, wrong.value))}`);
          this.checked.set(name, entries.at(-1)!.offset + 1);
        }
      }
    }
  }
}

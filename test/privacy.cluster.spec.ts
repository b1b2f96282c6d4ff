import { expect } from '@jest/globals';
import kafkajs from 'kafkajs';
import { startKafka } from '../infra/kafka/local-kafka.js';
import { parseEvent, type EventInput } from '../libs/events/input.js';
import { toMessage } from '../libs/log/topics.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { onRequest } from './long.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const KEY = `ghp_${'HUSH'.repeat(9)}`;

const STORED = [
  ...['inferences', 'signal_bodies', 'signals', 'episodes'].map((view) => `SELECT * FROM ${view}`),
  'SELECT cause, base64Decode(bytes_base64) FROM raw_dead_letters',
];

const turn = (id: string, text: string, own: object = {}, all: object = {}) =>
  [
    inference(id, { prompt_text: text, attributes: { text }, ...own }),
    signal('tool_call', id, { name: text, status: 'ok', input: text }),
    signal('close', id),
  ].map((event: EventInput) => toMessage(parseEvent({ ...event, ...all })));

onRequest('screens what is produced straight to Kafka, before the warehouse', async () => {
  const kafka = await startKafka({ folder: scratchFolder() });
  const { brokers } = kafka;
  const producer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).producer();
  let pipeline;
  try {
    const log = { partitions: 1, kafka: { brokers } };
    const running = (pipeline = await runPipeline({ log, privacy: { opted_out: ['acme'] } }));
    await producer.connect();
    const messages = [
      ...turn('plain', 'SHOWN'),
      ...turn('private', 'HUSH', {}, { private: true }),
      ...turn('opted-out', 'HUSH', { scope: 'acme' }),
      ...turn('secret', KEY),
      { ...turn('misplaced', KEY)[0]!, key: 'wrong' },
      { key: 'json', value: JSON.stringify({ scope: 'acme', text: 'HUSH' }) },
    ];
    await producer.send({ topic: 'onpolicy.usage', messages });
    await eventually(async () =>
      expect(await running.query('SELECT cause FROM dead_letters')).toHaveLength(2),
    );
    expect(
      await running.query('SELECT episode_id, excluded_reason FROM episodes ORDER BY episode_id'),
    ).toEqual([
      { episode_id: 'opted-out', excluded_reason: 'private' },
      { episode_id: 'plain', excluded_reason: null },
      { episode_id: 'private', excluded_reason: 'private' },
      { episode_id: 'secret', excluded_reason: 'secret' },
    ]);
    const stored = JSON.stringify(await Promise.all(STORED.map((query) => running.query(query))));
    expect(stored).toContain('SHOWN');
    expect(stored).not.toContain('HUSH');
  } finally {
    await producer.disconnect();
    await pipeline?.stop();
    await kafka.stop('SIGKILL');
  }
});

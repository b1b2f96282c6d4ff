// A process for a test to freeze. It takes a lease, and commits through it for each line it is sent.
import { Buffer } from 'node:buffer';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { pino } from 'pino';
import { KafkaLog } from '../dist/libs/log/kafka/kafka-log.js';

const [options, consumer] = process.argv.slice(2).map((text) => JSON.parse(text));
const log = await KafkaLog.open({ ...options, logger: pino({ level: 'silent' }), onAlert() {} });
const say = (word) => process.stdout.write(`${word}\n`);

let lease;
void log.consume(consumer, new globalThis.AbortController().signal, async (claim) => {
  lease = claim;
  say('leading');
  await once(claim.signal, 'abort');
});

for await (const line of createInterface(process.stdin)) {
  const output = [{ topic: consumer.topic, key: null, value: Buffer.from(line) }];
  await lease.commit(lease.position, output).then(
    () => say('committed'),
    () => say('refused'),
  );
}
await log.close();

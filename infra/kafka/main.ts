// Runs a local Kafka until it is interrupted: node dist/infra/kafka/main.js [--port N] [--data DIR]
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { startKafka } from './local-kafka.js';

const { values } = parseArgs({
  options: {
    port: { type: 'string', default: '9092' },
    data: { type: 'string', default: '.onpolicy/kafka' },
  },
});
const kafka = await startKafka({ folder: resolve(values.data), port: Number(values.port) });
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void kafka.stop());
process.stdout.write(`Kafka is listening on ${kafka.brokers.join()}\n`);

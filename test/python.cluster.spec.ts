import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startKafka, type LocalKafka } from '../infra/kafka/local-kafka.js';
import { packagePath } from '../libs/package/paths.js';
import { schemaNamed } from '../libs/records/schemas.js';
import { eventually } from './eventually.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { testRegistry, type TestRegistry } from './schema-registry.js';
import { scratchFolder } from './scratch.js';

const VENV = packagePath('.cache', 'python-example');
const cwd = packagePath('examples', 'python');

/** The example's keys that CRC32 and murmur2 place differently among three partitions. */
const MISPLACED = [0, 1, 10, 4, 8, 9];

const run = async (command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd })).stdout;
const python = (...args: string[]) => run(join(VENV, 'bin', 'python'), ...args);

let kafka: LocalKafka;

beforeAll(async () => {
  await run('python3', '-m', 'venv', VENV);
  await python(
    '-m',
    'pip',
    'install',
    '--quiet',
    '--disable-pip-version-check',
    '-r',
    'requirements.txt',
  );
  kafka = await startKafka({ folder: scratchFolder() });
});
afterAll(() => kafka?.stop());

describe.each(['gateway', 'registry'])('stock confluent-kafka, with schemas from %s', (source) => {
  const prefix = `${source}.`;
  let registry: TestRegistry | undefined;
  let pipeline: RunningPipeline;
  let registryUrl: string;

  beforeAll(async () => {
    if (source === 'registry') registry = await testRegistry();
    pipeline = await runPipeline({
      log: {
        partitions: 3,
        kafka: { brokers: kafka.brokers, topic_prefix: prefix, group_prefix: prefix },
      },
      ...(registry && { registry: { url: registry.url } }),
    });
    registryUrl = registry?.url ?? `${pipeline.url}/registry`;
  });
  afterAll(async () => {
    await pipeline?.stop();
    await registry?.stop();
  });

  const example = (file: string) =>
    python(
      file,
      '--brokers',
      kafka.brokers.join(),
      '--registry',
      registryUrl,
      '--topic-prefix',
      prefix,
    );

  it('is told of each mistake', async () => {
    await example('mistakes.py');
    const letter = (key: string, cause: RegExp) =>
      expect.objectContaining({ key, cause: expect.stringMatching(cause) });
    await eventually(async () => {
      expect(await pipeline.query('SELECT key, cause FROM dead_letters ORDER BY key')).toEqual([
        letter('garbage', /not in Confluent's wire format/),
        ...MISPLACED.map((number) => letter(`misplaced-${number}`, /partitioner=murmur2_random/)),
        letter('unknown-id', /unknown schema id 999999: take the id from/),
      ]);
    });
  });

  it('then produces events, and reads their rewards', async () => {
    const lines = (await example('rewards.py')).trim().split('\n');
    const rewards = lines.map(
      (line) => JSON.parse(line) as { suggestion_outcome: string; reward: number },
    );
    expect(Object.fromEntries(rewards.map((one) => [one.suggestion_outcome, one.reward]))).toEqual({
      accepted: 0.75,
      rejected: -0.25,
      not_shown: 0,
    });
    const inference = { prompt_tokens: [17, 4, 256], logprobs: [-0.25, -1.5] };
    await eventually(async () => {
      expect(await pipeline.query('SELECT prompt_tokens, logprobs FROM inferences')).toEqual([
        inference,
        inference,
        inference,
      ]);
    });
  });

  if (source === 'gateway') {
    it("gets an id with the serializer's default settings too", async () => {
      const script = `
import sys
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import SerializationContext
serialize = AvroSerializer(SchemaRegistryClient({"url": sys.argv[1]}), open(sys.argv[2]).read())
value = serialize({"id": "a", "conversation_id": "b"}, SerializationContext("usage", "value"))
print(int.from_bytes(value[1:5]))`;
      const id = await python('-c', script, registryUrl, packagePath('schemas', 'close.avsc'));
      expect(Number(id)).toBe(schemaNamed('close').schema_id);
    });
  }
});

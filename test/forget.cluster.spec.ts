import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startKafka, type LocalKafka } from '../infra/kafka/local-kafka.js';
import { startS3, type LocalS3 } from '../infra/s3/local-s3.js';
import { openArtifacts } from '../libs/artifacts/artifacts.js';
import { rebuild } from '../libs/warehouse/rebuild.js';
import { eventually } from './eventually.js';
import { conversation, filesWith, runSealing, tablesWith, type Sealing } from './forgetting.js';
import { LONG } from './long.js';
import { outsideTrainer } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const [ANA, BOB] = ['Qz7Xk', 'Jv3Wy'];

(LONG ? describe : describe.skip)('forget on Kafka and S3', () => {
  let kafka: LocalKafka;
  let s3: LocalS3;
  let whole: Sealing;
  let gateway: RunningPipeline;

  beforeAll(async () => {
    [kafka, s3] = await Promise.all([
      startKafka({ folder: scratchFolder() }),
      startS3({ folder: scratchFolder() }),
    ]);
    const log = { partitions: 2, kafka: { brokers: kafka.brokers } };
    whole = await runSealing({ log, artifacts: { s3: s3.settings } });
    gateway = await runPipeline({ log, artifacts: { s3: s3.settings } }, ['gateway']);
  }, 600_000);

  afterAll(async () => {
    await Promise.all([whole.stop(), gateway.stop()]);
    await Promise.all([kafka.stop('SIGKILL'), s3.stop()]);
  });

  it("empties the warehouse, the bucket, and another gateway's cache and stream", async () => {
    const anas = conversation(ANA, { user_id: ANA });
    await whole.client.send([...anas, ...conversation(BOB, { user_id: BOB })]);
    const far = outsideTrainer(gateway.url, 'tab');
    const batch = await far.event('batch_sealed');
    await (await fetch(`${far.route}/batches/${batch.batch_id}`)).arrayBuffer();
    const cached = () => filesWith(join(gateway.data, 'artifacts'), ANA);
    const bucket = await openArtifacts({ folder: scratchFolder(), s3: s3.settings });
    expect([cached().length, await bucket.list('tab')]).toEqual([1, [batch.uri]]);

    expect(await whole.client.forget({ user_id: ANA })).toMatchObject({
      removed: { conversations: 1, episodes: 2, batches: 1 },
    });
    expect(await bucket.list('tab')).not.toContain(batch.uri);
    await bucket.close();
    await eventually(() => expect(cached()).toEqual([]));
    await far.event('training_failed');
    const rewards = await (await fetch(`${gateway.url}/v1/rewards`)).text();
    expect([rewards.includes(ANA), rewards.includes(BOB)]).toEqual([false, true]);

    await gateway.client.send(anas);
    await rebuild(whole.log, whole.warehouse, () => undefined);
    expect(await whole.query('SELECT sum(episodes) AS episodes FROM ledger')).toEqual([
      { episodes: 2 },
    ]);
    expect(await tablesWith(whole.warehouse, ANA)).toEqual([]);
  }, 600_000);
});

import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startKafka, type LocalKafka } from '../infra/kafka/local-kafka.js';
import { startS3, type LocalS3 } from '../infra/s3/local-s3.js';
import type { ConfigInput } from '../libs/config/config.js';
import { completion } from './events.js';
import { TINY_CODE } from './model-fixtures.js';
import { adapterFiles, outsideTrainer, sha256 } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

describe('outside trainers on Kafka and S3', () => {
  let kafka: LocalKafka;
  let s3: LocalS3;
  let whole: RunningPipeline;
  let gateway: RunningPipeline;

  beforeAll(async () => {
    kafka = await startKafka({ folder: scratchFolder() });
    s3 = await startS3({ folder: scratchFolder() });
    const config: ConfigInput = {
      log: { partitions: 1, kafka: { brokers: kafka.brokers } },
      artifacts: { s3: s3.settings },
      model: { source: TINY_CODE },
      policies: { tab: { trainer: 'external', batch: { min_episodes: 2 }, canary: { ramp: [] } } },
    };
    whole = await runPipeline(config);
    gateway = await runPipeline(config, ['gateway']);
  });

  afterAll(async () => {
    await Promise.all([whole.stop(), gateway.stop()]);
    await Promise.all([kafka.stop('SIGKILL'), s3.stop()]);
  });

  it('race through two gateways that share no folder, and one wins', async () => {
    const [near, far] = [outsideTrainer(whole.url, 'tab'), outsideTrainer(gateway.url, 'tab')];
    await whole.client.send([...completion('a', 'accepted'), ...completion('b', 'rejected')]);
    const batch = await near.event('batch_sealed');
    const parquet = await (await fetch(`${far.route}/batches/${batch.batch_id}`)).arrayBuffer();
    expect(sha256(Buffer.from(parquet))).toBe(batch.content_hash);

    // Each is uploaded through one gateway, and published through the other.
    const ours = await far.prepare(batch, await adapterFiles('ours'));
    const theirs = await near.prepare(batch, await adapterFiles('theirs'));
    const replies = await Promise.all([near.answer(ours), far.answer(theirs)]);
    expect(replies.map(([status]) => status).sort()).toEqual([200, 409]);

    const [winner, loser] = replies[0][0] === 200 ? [ours, theirs] : [theirs, ours];
    await near.event('checkpoint_promoted');
    expect(await far.event('checkpoint_published')).toMatchObject(winner);
    for (const trainer of [near, far]) {
      expect(await trainer.answer(winner)).toMatchObject([200, winner]);
      expect((await trainer.answer(loser))[0]).toBe(409);
    }
  });
});

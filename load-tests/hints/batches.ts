import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { freePorts } from '../../infra/free-ports.js';
import { summariseCohort } from '../../libs/batches/cohort.js';
import { writeBatch } from '../../libs/batches/parquet.js';
import { Client } from '../../libs/client/client.js';
import { loadConfig } from '../../libs/config/load.js';
import type { EventInput } from '../../libs/events/input.js';
import type { Hinter } from '../../libs/hints/hinter.js';
import { connect } from '../../libs/warehouse/warehouse.js';
import { startPipeline } from '../../services/runtime/pipeline.js';
import type { Defer } from '../../services/runtime/closers.js';

/** Takes the episodes that one checkpoint served, and gives the path of their batch. */
export type Batcher = (events: EventInput[], checkpoint: string) => Promise<string>;

/** The real pipeline as far as the batch, under the `agent` reward. */
export async function startBatcher(hinter: Hinter | null, defer: Defer): Promise<Batcher> {
  const data = await mkdtemp(join(tmpdir(), 'onpolicy-hints-'));
  defer(() => rm(data, { recursive: true, force: true }));
  const [port] = await freePorts(1);
  const warehouse = { port, password: randomUUID() };
  const config = loadConfig({ flags: { data, port: 0, warehouse, log: { partitions: 1 } } });
  const pipeline = await startPipeline({
    config,
    logger: pino({ level: 'silent' }),
    services: ['gateway', 'scorer', 'rewarder', 'warehouse'],
  });
  defer(() => pipeline.stop());
  const gateway = new Client(pipeline.url);
  defer(() => gateway.close());
  const client = connect({ ...config.warehouse, url: `http://127.0.0.1:${port}` });
  defer(() => client.close());

  return async (events, checkpoint) => {
    const { rejected } = await gateway.send(events);
    if (rejected.length > 0) throw new Error(`an event was refused: ${rejected[0]!.error}`);
    await gateway.settle();
    const span = { arrived_from: 0, arrived_until: Date.now() };
    const cohort = { policy: 'default', checkpoints: [checkpoint], ...span };
    const { mean_reward } = await summariseCohort(client, cohort);
    const { signal } = new AbortController();
    // With no controller here, the hints go straight to the table that the copier would fill.
    const record = async (values: object[]): Promise<void> => {
      await client.insert({ table: 'raw_hints', format: 'JSONEachRow', values });
    };
    const hinted = await hinter?.prepare(client, cohort, checkpoint, mean_reward, record, signal);
    const path = join(data, `${checkpoint}.parquet`);
    await writeBatch(client, cohort, mean_reward, path, hinted);
    return path;
  };
}

import type { ConfigInput } from '../libs/config/config.js';
import { ALL_TIME, recall } from '../libs/history/recall.js';
import { definitionsOf } from '../libs/history/requests.js';
import { EmbeddedWarehouse } from '../libs/warehouse/embedded.js';
import { select } from '../libs/warehouse/select.js';
import { migratedFolder } from './scratch.js';
import { SteppedPipeline } from './stepped-pipeline.js';

export type History = Awaited<ReturnType<typeof openHistory>>;

/** A stepped pipeline with its warehouse. */
export async function openHistory(flags: ConfigInput = {}) {
  const pipeline = await SteppedPipeline.open(flags);
  const warehouse = new EmbeddedWarehouse(migratedFolder());
  const client = await warehouse.client();
  return {
    pipeline,
    warehouse,
    client,
    async storeUntil(time: number) {
      await pipeline.runUntil(time);
      for (let round = 0; round < 2; round++) await pipeline.copy(warehouse);
    },
    define: (policy: string, reward?: unknown) =>
      definitionsOf({ policy, reward }, pipeline.config.policies)[0]!,
    recall: (policy: string, span = {}, page?: number) =>
      recall(client, { policy, ...ALL_TIME, ...span }, page),
    query: (sql: string) => select<Record<string, unknown>>(client, sql),
    close: () => Promise.all([pipeline.log.close(), warehouse.close()]),
  };
}

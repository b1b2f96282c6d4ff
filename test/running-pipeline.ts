import { join } from 'node:path';
import { pino } from 'pino';
import { Client } from '../libs/client/client.js';
import type { ConfigInput } from '../libs/config/config.js';
import { loadConfig } from '../libs/config/load.js';
import { startPipeline } from '../services/runtime/pipeline.js';
import type { ServiceName } from '../services/runtime/service-names.js';
import { migratedFolder, scratchFolder } from './scratch.js';

export type RunningPipeline = Awaited<ReturnType<typeof runPipeline>>;

/** The whole pipeline in this process, on a free port. */
export async function runPipeline(flags: ConfigInput = {}, services?: ServiceName[]) {
  const config = loadConfig({ flags: { data: scratchFolder(), port: 0, ...flags } });
  if (!flags.data && !flags.warehouse) migratedFolder(join(config.data, 'warehouse'));
  const pipeline = await startPipeline({ config, services, logger: pino({ level: 'silent' }) });
  const { url } = pipeline;
  const client = new Client(url);
  return {
    url,
    data: config.data,
    client,
    post: (path: string, body: unknown, headers: Record<string, string> = {}) =>
      fetch(url + path, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
    /** The query's rows, once all that was sent has reached the warehouse. */
    async query(sql: string) {
      await client.settle();
      return client.rows<Record<string, unknown>>(sql);
    },
    async stop() {
      await client.close();
      await pipeline.stop();
    },
  };
}

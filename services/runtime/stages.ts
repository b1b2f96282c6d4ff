// Beside a gateway, the stages that every event passes have a thread of their own. So neither a long
// batch nor a collection of the rewarder's heap holds up a request, and they get a second core.
import { once } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import { Worker as Thread } from 'node:worker_threads';
import type { Level } from 'pino';
import { describeError } from '../../libs/errors/errors.js';
import type { LmdbLog, Write } from '../../libs/log/lmdb-log.js';
import type { MemoryUse } from '../../libs/memory/headroom.js';
import { packagePath } from '../../libs/package/paths.js';
import { Peer } from '../../libs/processes/calls.js';
import { withDeadline } from '../../libs/processes/deadline.js';
import type { WarehouseSettings } from '../../libs/warehouse/settings.js';
import type { Defer } from './closers.js';
import type { Readings } from './metrics.js';
import type { Parts } from './parts.js';
import type { StageMethods } from './stages-thread.js';

export const STAGES = ['scorer', 'rewarder', 'warehouse'] as const;
export type Stage = (typeof STAGES)[number];

/** What the stages ask of the main thread, which owns the log's writes and the warehouse. */
export type HostMethods = {
  store(news: { write: Write; memory: MemoryUse }): Promise<void>;
  locateWarehouse(): Promise<WarehouseSettings>;
  log(line: { level: Level; msg: string }): void;
};

/** A batch's objects die together, so a young generation that holds a batch spares copying them. */
const YOUNG_GENERATION_MB = getHeapStatistics().heap_size_limit > 2 ** 31 ? 192 : 48;

/** A busy thread must not fail a scrape, which is then given its last counts. */
const MEASURE_MS = 3000;

/** Loads the thread's code while the stores open. The result starts its stages. */
export function loadStages(): (stages: Stage[], parts: Parts, defer: Defer) => Promise<void> {
  const thread = new Thread(packagePath('dist', 'services', 'runtime', 'stages-thread.js'), {
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
  });
  let report = (message: string): void => console.error(message);
  // Like a crash of the main thread, it ends the process, and a restart loses nothing.
  const crash = (cause: string): never => {
    report(`the stages' thread ${cause}. Start again: nothing acknowledged is lost`);
    process.exit(1);
  };
  const vanish = (code: number): never => crash(`ended (${code})`);
  thread.on('error', (error) => crash(`failed: ${error.stack ?? describeError(error)}`));
  thread.on('exit', vanish);
  thread.unref();

  return async (stages, parts, defer) => {
    const { config, logger, metrics, warehouse, headroom } = parts;
    const log = parts.log as LmdbLog;
    const peer = new Peer<StageMethods>(thread, {
      store({ write, memory }) {
        headroom.elsewhere = [memory];
        return log.store(write);
      },
      locateWarehouse: () => warehouse.locate(),
      log: ({ level, msg, ...fields }) => logger[level](fields, msg),
    } satisfies HostMethods);
    thread.ref();
    report = (message) => logger.fatal(message);
    log.onAppended = (places) => peer.tell('notice', places);
    defer(async () => {
      thread.off('exit', vanish);
      await Promise.all([once(thread, 'exit'), peer.call('stop', undefined)]);
    });
    await peer.call('start', { config, stages, level: logger.level });
    let last: Readings = [];
    metrics.elsewhere = async () => {
      const asked = withDeadline(peer.call('measure', undefined), MEASURE_MS, "the stages' thread");
      return (last = await asked.catch(() => last));
    };
  };
}

import { spaceAt } from '../../libs/disk/space.js';
import { CONSUMERS, lagOf, offsetsOf } from '../../libs/log/lag.js';
import { withDeadline } from '../../libs/processes/deadline.js';
import { select } from '../../libs/warehouse/select.js';
import { requireRoom } from './data-folder.js';
import type { Parts } from './parts.js';
import type { Probes } from './probes.js';

const DEADLINE_MS = 3000;

/** Twice the time between two reports of a stall that goes on. */
const STALL_LASTS_MS = 10_000;

/** A gateway is ready without the warehouse or the model, since it can still take events. */
export function probesOf({ config, log, warehouse, metrics, services, lock }: Parts): Probes {
  const consumers = CONSUMERS.filter(({ group }) => services.some((name) => name === group));
  const checkLog = (): Promise<unknown> =>
    withDeadline(log.extents('usage'), DEADLINE_MS, 'the log');
  const checkWarehouse = async (): Promise<unknown> =>
    select(await warehouse.client(), 'SELECT 1 FROM migrations LIMIT 1');
  return {
    metrics,
    async checkReady() {
      await checkLog();
      requireRoom(config);
      if (performance.now() - metrics.stalledAt < STALL_LASTS_MS) {
        throw new Error('the log answers, but keeps a stage waiting; the process logs why');
      }
      if (services.includes('warehouse') && !services.includes('gateway')) {
        await withDeadline(checkWarehouse(), DEADLINE_MS, 'the warehouse');
      }
    },
    async measure() {
      const offsets = await checkLog()
        .then(() => withDeadline(offsetsOf(log, consumers), DEADLINE_MS, 'the log'))
        .catch(() => null);
      metrics.logUp.set(offsets ? 1 : 0);
      if (lock) metrics.diskFree.set({ folder: config.data }, spaceAt(config.data).free);
      metrics.lag.reset();
      for (const measured of offsets ?? []) {
        const { group, topic, partition } = measured;
        metrics.lag.set({ group, topic, partition }, lagOf(measured));
      }
    },
  };
}

import type { Finding } from '../doctor/finding.js';
import type { Log } from '../log/log.js';
import { counted } from '../text/numbers.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { pendingForgettings, readErasures } from './erasures.js';

/** Says so while a forgetting is unfinished: nothing else tells why no batch is sealed. */
export async function checkForgettings(log: Log, warehouse: Warehouse): Promise<Finding[]> {
  const pending = await pendingForgettings(log, warehouse);
  if (pending.length === 0) return [];
  const erasureOf = await readErasures(await warehouse.client());
  const failure = pending.map((one) => erasureOf(one).failure).find(Boolean);
  const state = `no batch is sealed until the warehouse service finishes ${counted(pending.length, 'request')}`;
  return [
    failure
      ? { level: 'error', subject: 'forget', message: `${state}, which failed: ${failure}` }
      : { level: 'warning', subject: 'forget', message: state },
  ];
}

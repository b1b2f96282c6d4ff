import type { ClickHouseClient } from '@clickhouse/client';
import type { Finding } from '../doctor/finding.js';
import { describeError } from '../errors/errors.js';
import { tombstonesOf } from '../forgetting/tombstones.js';
import type { Log } from '../log/log.js';
import { readOrDeadLetter } from '../log/topics.js';
import { decode } from '../records/codec.js';
import { pendingMigrations } from './migrations.js';
import { select } from './select.js';
import type { Warehouse } from './warehouse.js';

/** The views and inserts have been run on this version alone. */
const TESTED_VERSION = '26.7';

/** With a log, it also looks for rewards that were copied once and are gone before `keptMs` is up. */
export async function checkWarehouse(
  warehouse: Warehouse,
  log: Log | null,
  keptMs = Infinity,
): Promise<Finding[]> {
  const finding = (level: Finding['level'], message: string): Finding[] => [
    { level, subject: 'warehouse', message },
  ];
  try {
    const client = await warehouse.client();
    const pending = await pendingMigrations(client);
    if (pending.length > 0) {
      return finding(
        'warning',
        `it lacks ${pending.join(', ')}. The warehouse service applies them if its user may; ` +
          'else run what `onpolicy setup clickhouse` prints',
      );
    }
    if (log && (await hasLostRewards(client, log, keptMs))) {
      return finding('error', 'it lacks rewards that the log still holds: run `onpolicy rebuild`');
    }
    const [row] = await select<{ version: string }>(client, 'SELECT version() AS version');
    const { version } = row!;
    return version.localeCompare(TESTED_VERSION, 'en', { numeric: true }) < 0
      ? finding('warning', `ClickHouse ${version} is older than ${TESTED_VERSION}, which is tested`)
      : finding(
          'ok',
          `ClickHouse ${version}, migrated${log ? '' : '. Only --url looks for lost rows'}`,
        );
  } catch (error) {
    const mend = 'check warehouse.url, username and password, and that the server is up';
    return finding('error', `${describeError(error)}: ${mend}`);
  }
}

async function hasLostRewards(
  client: ClickHouseClient,
  log: Log,
  keptMs: number,
): Promise<boolean> {
  const tombstones = tombstonesOf(log);
  await tombstones.catchUp();
  for (const { partition, start } of await log.extents('rewards')) {
    const { offset } = await log.position({ group: 'warehouse', topic: 'rewards' }, partition);
    const [oldest] = await log.read('rewards', partition, start);
    if (!oldest || oldest.offset >= offset) continue;
    const reward = readOrDeadLetter('rewards', oldest, (bytes) => decode('rewards', bytes));
    if (reward.type !== 'reward' || tombstones.covers(reward, oldest.time)) continue;
    // The log may hold a record for longer than its retention.
    if (reward.closed_at < log.now() - keptMs) continue;
    const rows = await select(
      client,
      'SELECT 1 FROM raw_rewards WHERE conversation_id = {c:String} AND episode_id = {e:String}',
      { c: reward.conversation_id, e: reward.episode_id },
    );
    if (rows.length === 0) return true;
  }
  return false;
}

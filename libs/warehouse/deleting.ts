// Rows are deleted by mutations, which write their parts anew. A plain DELETE would only mask them.
import { ClickHouseError, type ClickHouseClient } from '@clickhouse/client';
import { pause } from '../processes/pause.js';
import { literal } from './literal.js';
import { select } from './select.js';
import type { WarehouseSettings } from './settings.js';
import { connect, type Warehouse } from './warehouse.js';

/** A mutation may write a whole table again, and a retry would only queue another. */
const TIMEOUT_MS = 24 * 3_600_000;
/** A statement may be 256 KiB long, and a table refuses its thousandth unfinished mutation. */
const KEYS = { perStatement: 5000, perRound: 250_000 };
/** Replaced parts stay for as long as a query reads them. */
const CLEANUP = { tries: 300, pauseMs: 200 };

/** SQL for a key that tells nothing of its columns: ClickHouse keeps the text of each mutation. */
export const keySql = (columns: string): string => `hex(sipHash128(${columns}))`;

export function deletingGrant({ database, username }: WarehouseSettings): string {
  return `GRANT ALTER DELETE, ALTER UPDATE ON ${database}.* TO ${username}`;
}

const isDenied = (error: unknown): boolean =>
  error instanceof ClickHouseError && error.type === 'ACCESS_DENIED';

/** Runs `work`, and then has the files of the replaced parts removed. */
export async function deleting(
  warehouse: Warehouse,
  signal: AbortSignal,
  work: (deleter: Deleter) => Promise<void>,
): Promise<void> {
  const settings = await warehouse.locate();
  const deleter = new Deleter(connect(settings, TIMEOUT_MS), signal);
  try {
    await work(deleter);
    await deleter.removeReplacedParts();
  } catch (cause) {
    if (!isDenied(cause)) throw cause;
    throw new Error(`the warehouse's user may not delete: run ${deletingGrant(settings)}`, {
      cause,
    });
  } finally {
    await deleter.client.close();
  }
}

/** Where there is nothing to delete, it only reads. */
export class Deleter {
  constructor(
    readonly client: ClickHouseClient,
    private readonly signal: AbortSignal,
  ) {}

  /** `where` must be of the row alone, so that every replica comes to the same result. */
  async mutate(table: string, change: string, where: string): Promise<void> {
    const found = await select(this.client, `SELECT 1 FROM ${table} WHERE ${where} LIMIT 1`);
    if (found.length > 0) await this.run(`ALTER TABLE ${table} ${change} WHERE ${where}`);
  }

  /** Deletes the rows that share `columns` with one that `where` finds, which may read other tables. */
  async deleteFound(table: string, columns: string, where: string): Promise<void> {
    const query = `SELECT DISTINCT ${keySql(columns)} AS found FROM ${table} WHERE ${where}
      LIMIT ${KEYS.perRound}`;
    for (let isFull = true; isFull;) {
      const keys = (await select<{ found: string }>(this.client, query)).map(({ found }) => found);
      await this.deleteKeys(table, columns, keys);
      isFull = keys.length === KEYS.perRound;
    }
  }

  /** Only the last statement is waited for, so that one pass over a part serves many. */
  async deleteKeys(table: string, columns: string, keys: string[]): Promise<void> {
    for (let at = 0; at < keys.length; at += KEYS.perStatement) {
      const some = keys.slice(at, at + KEYS.perStatement).map(literal);
      await this.run(
        `ALTER TABLE ${table} DELETE WHERE ${keySql(columns)} IN (${some.join()})`,
        at + some.length === keys.length,
      );
    }
  }

  /** A server keeps them for `old_parts_lifetime`. The embedded engine has none, but looks seldom. */
  async removeReplacedParts(): Promise<void> {
    const replaced = (): Promise<{ table: string; path: string }[]> =>
      select(
        this.client,
        `SELECT table, path FROM system.parts WHERE database = currentDatabase() AND NOT active
           AND (SELECT value FROM system.merge_tree_settings WHERE name = 'old_parts_lifetime') = '0'`,
      );
    try {
      let left = await replaced();
      const paths = new Set(left.map(({ path }) => path));
      for (let tries = 0; left.length > 0 && tries < CLEANUP.tries; tries++) {
        for (const table of new Set(left.map((part) => part.table))) {
          await this.run(`SYSTEM START CLEANUP \`${table}\``);
        }
        await pause(CLEANUP.pauseMs, this.signal);
        left = (await replaced()).filter(({ path }) => paths.has(path));
      }
    } catch (error) {
      if (!isDenied(error)) throw error;
    }
  }

  private async run(query: string, waits = true): Promise<void> {
    this.signal.throwIfAborted();
    await this.client.command({
      query,
      abort_signal: this.signal,
      // 2 waits for every replica.
      clickhouse_settings: { mutations_sync: waits ? '2' : '0' },
    });
  }
}

import type { ClickHouseClient } from '@clickhouse/client';
import { select } from '../warehouse/select.js';
import type { Served } from './selection.js';

/** About 20 MB. */
export const MOST_SERVED = 50_000;

const keyOf = (policy: string, scope: string): string => `${policy}\0${scope}`;

/** A gateway's copy of the conventions that serve. A request reads it, and never the warehouse. */
export class Shelf {
  private byScope = new Map<string, Served[]>();
  private version = '';
  private refreshing = Promise.resolve();
  /** Whether some were left out for want of room. */
  isFull = false;

  constructor(private readonly policies: string[]) {}

  of(policy: string, scope: string): readonly Served[] {
    return this.byScope.get(keyOf(policy, scope)) ?? [];
  }

  /** One at a time, so that an older copy cannot replace a newer. A failure keeps the last. */
  refresh(client: ClickHouseClient): Promise<void> {
    const load = (): Promise<void> => this.load(client);
    return (this.refreshing = this.refreshing.then(load, load));
  }

  private async load(client: ClickHouseClient): Promise<void> {
    const tallyOf = (table: string): string => `SELECT count(), max(log_time) FROM ${table}`;
    const version = JSON.stringify(
      await select(
        client,
        `SELECT (${tallyOf('raw_conventions')}) AS a, (${tallyOf('raw_convention_marks')}) AS b`,
      ),
    );
    if (version === this.version) return;
    const rows = await select<Served & { policy: string; scope: string }>(
      client,
      `SELECT policy, scope, id, status, language, text, corrected, gain_low FROM conventions
       WHERE status IN ('active', 'pinned') AND policy IN {policies:Array(String)}
       ORDER BY status = 'pinned' DESC, derived_at DESC, id LIMIT ${MOST_SERVED}`,
      { policies: this.policies },
    );
    const byScope = new Map<string, Served[]>();
    for (const { policy, scope, ...served } of rows) {
      const key = keyOf(policy, scope);
      byScope.set(key, [...(byScope.get(key) ?? []), served]);
    }
    [this.byScope, this.version, this.isFull] = [byScope, version, rows.length === MOST_SERVED];
  }
}

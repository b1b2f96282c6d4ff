import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ClickHouseClient } from '@clickhouse/client';
import { jest } from '@jest/globals';
import type { ConfigInput } from '../libs/config/config.js';
import type { EventInput } from '../libs/events/input.js';
import type { Log } from '../libs/log/log.js';
import { select } from '../libs/warehouse/select.js';
import type { Warehouse } from '../libs/warehouse/warehouse.js';
import { PartsModule } from '../services/runtime/parts.js';
import type { ServiceName } from '../services/runtime/service-names.js';
import { inference, signal } from './events.js';
import { TINY_CODE } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';

const SERVICES: ServiceName[] = ['gateway', 'scorer', 'rewarder', 'warehouse', 'controller'];
const external = { trainer: 'external', batch: { min_episodes: 2 } } as const;

export type Sealing = Awaited<ReturnType<typeof runSealing>>;

/** A pipeline that seals a batch for an outside trainer at every two episodes, with its stores. */
export async function runSealing(flags: ConfigInput = {}) {
  const opened = jest.spyOn(PartsModule, 'of');
  const policies = { tab: external, default: external };
  const pipeline = await runPipeline(
    { model: { source: TINY_CODE }, policies, ...flags },
    SERVICES,
  );
  const { log, warehouse }: { log: Log; warehouse: Warehouse } = opened.mock.calls[0]![0];
  opened.mockRestore();
  return { ...pipeline, log, warehouse };
}

/** Two turns with the marker in each id and text. Only the first inference says whose they are. */
export function conversation(marker: string, whose: object, policy = 'tab'): EventInput[] {
  const shared = { conversation_id: `${marker}-chat` };
  return [1, 2].flatMap((turn) => {
    const episode = `${marker}-${turn}`;
    const said = { prompt_text: `${marker} asks`, completion_text: `${marker} gets` };
    return [
      inference(episode, { ...shared, policy, ...said, ...(turn === 1 && whose) }),
      signal('suggestion', episode, { ...shared, outcome: turn === 1 ? 'accepted' : 'rejected' }),
      signal('close', episode, shared),
      signal('feedback', episode, { ...shared, name: 'late', value: 1, text: `${marker} says` }),
    ];
  });
}

export async function tablesOf(client: ClickHouseClient): Promise<string[]> {
  const rows = await select<{ name: string }>(
    client,
    `SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View'`,
  );
  return rows.map(({ name }) => name).sort();
}

/** The tables with the marker in any cell, masked rows included. */
export async function tablesWith(warehouse: Warehouse, marker: string): Promise<string[]> {
  const client = await warehouse.client();
  const searches = (await tablesOf(client)).map((table) => {
    const letter = table === 'raw_dead_letters' ? ', base64Decode(bytes_base64)' : '';
    return `SELECT DISTINCT '${table}' AS found FROM ${table}
      WHERE position(toString(tuple(*${letter})), {marker:String}) > 0`;
  });
  const query = searches.join(' UNION ALL ');
  const rows = await select<{ found: string }>(
    client,
    query,
    { marker },
    { apply_deleted_mask: 0 },
  );
  return rows.map(({ found }) => found).sort();
}

/** Compression leaves the first copy of a text as it is. */
export function filesWith(folder: string, marker: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(marker));
}

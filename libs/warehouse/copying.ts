import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ClickHouseError, type ClickHouseClient } from '@clickhouse/client';
import type { Claim, Entry } from '../log/log.js';
import { deadLetter, readOrDeadLetter, toMessage } from '../log/topics.js';
import { eventOf } from '../log/usage.js';
import { pause } from '../processes/pause.js';
import { decode, encode, type Topic } from '../records/codec.js';
import type { DeadLetter } from '../records/types.js';
import { inferenceContainer } from './inference-container.js';
import { toRow } from './rows.js';
import type { Warehouse } from './warehouse.js';

const POLL_MS = 60_000;

/** Each insert makes a part that has to be merged, so a small one is followed by a wait. */
const LINGER_MS = 400;
const SMALL_INSERT_BYTES = 512 * 1024;

/** The kinds of error that blame the rows, and that no retry would mend. */
const BAD_ROWS =
  /^CANNOT_(PARSE|READ_ARRAY|CONVERT)|^INCORRECT_DATA|OUT_OF_RANGE|OVERFLOW|CONSTRAINT/;

/** A row is the entry's own bytes, or a line of JSON. */
interface Pending extends Entry {
  json?: string;
}

/** Copies one partition into ClickHouse. An offset is committed only after its rows are durable. */
export async function copyPartition(
  topic: Topic,
  claim: Claim,
  warehouse: Warehouse,
): Promise<void> {
  while (!claim.signal.aborted) {
    const entries = await claim.poll(POLL_MS);
    const last = entries.at(-1);
    if (!last) continue;
    const { inserts, unreadable } = await copyEntries(topic, entries, warehouse);
    await claim.commit(
      { offset: last.offset + 1 },
      unreadable.map((letter) => toMessage(letter)),
    );
    const bytes = entries.reduce((total, { value }) => total + value.length, 0);
    if (inserts > 0 && bytes < SMALL_INSERT_BYTES) await pause(LINGER_MS, claim.signal);
  }
}

/** Resolves once the rows are durable, with a dead letter for each entry that gave none. */
export async function copyEntries(
  topic: Topic,
  entries: Entry[],
  warehouse: Warehouse,
): Promise<{ inserts: number; unreadable: DeadLetter[] }> {
  const { tables, unreadable } = sort(topic, entries);
  for (const [table, rows] of tables) {
    unreadable.push(...(await insert(await warehouse.client(), topic, table, rows)));
  }
  return { inserts: tables.size, unreadable };
}

function sort(
  topic: Topic,
  entries: Entry[],
): { tables: Map<string, Pending[]>; unreadable: DeadLetter[] } {
  const tables = new Map<string, Pending[]>();
  const unreadable: DeadLetter[] = [];
  const add = (table: string, row: Pending): void => {
    if (!tables.get(table)?.push(row)) tables.set(table, [row]);
  };
  for (const entry of entries) {
    const record = readOrDeadLetter(topic, entry, (bytes) =>
      topic === 'usage' ? eventOf(entry) : decode(topic, bytes),
    );
    if (record.type === 'dead_letter' && topic !== 'dead-letters') {
      // The scorer and the rewarder report on their own input.
      if (topic !== 'usage' && topic !== 'observations') unreadable.push(record);
    } else if (record.type === 'inference') {
      // A private one from another producer still has its content in the bytes.
      add('raw_inferences', record.private ? { ...entry, value: encode(record) } : entry);
    } else {
      const [table, columns] = toRow(record) ?? [];
      const origin = { log_partition: entry.partition, log_offset: entry.offset };
      const json = JSON.stringify({ ...columns, ...origin, log_time: entry.time });
      if (table) add(table, { ...entry, json });
    }
  }
  return { tables, unreadable };
}

/** Inserts the rows, and returns those that ClickHouse refuses, found by halving. */
async function insert(
  client: ClickHouseClient,
  topic: Topic,
  table: string,
  rows: Pending[],
): Promise<DeadLetter[]> {
  const [format, body] =
    table === 'raw_inferences'
      ? ['Avro', inferenceContainer(rows)]
      : ['JSONEachRow', Buffer.from(rows.map(({ json }) => json).join('\n'))];
  try {
    const { stream } = await client.exec({
      query: `INSERT INTO ${table} FORMAT ${format}`,
      values: Readable.from(body, { objectMode: false }),
    });
    await text(stream);
    return [];
  } catch (error) {
    if (!(error instanceof ClickHouseError && BAD_ROWS.test(error.type ?? ''))) throw error;
    if (rows.length === 1) return [deadLetter(topic, rows[0]!, error)];
    const half = Math.ceil(rows.length / 2);
    return [
      ...(await insert(client, topic, table, rows.slice(0, half))),
      ...(await insert(client, topic, table, rows.slice(half))),
    ];
  }
}

import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ClickHouseError, type ClickHouseClient } from '@clickhouse/client';
import { withoutForgottenExamples } from '../forgetting/examples.js';
import type { Tombstones } from '../forgetting/tombstones.js';
import type { Entry } from '../log/log.js';
import { deadLetter, readOrDeadLetter } from '../log/topics.js';
import { eventOf } from '../log/usage.js';
import { decode, encode, type AnyRecord, type Topic } from '../records/codec.js';
import type { PackedInference } from '../records/packed-tokens.js';
import type { DeadLetter } from '../records/types.js';
import type { Container } from './containers.js';
import { destinationOf } from './rows.js';
import type { Warehouse } from './warehouse.js';

/** The kinds of error that blame the rows, and that no retry would mend. */
const BAD_ROWS =
  /^CANNOT_(PARSE|READ_ARRAY|CONVERT)|^INCORRECT_DATA|OUT_OF_RANGE|OVERFLOW|CONSTRAINT/;

interface Row {
  entry: Entry;
  /** A line of JSON. A row of a container has none: it is the entry's own bytes. */
  line?: string;
}

/** The rows of one partition's entries, on their way into ClickHouse. */
export class PendingRows {
  count = 0;
  bytes = 0;
  /** The offset after the last entry, if any was added since the last flush. */
  end?: number;
  private tables = new Map<string | Container, Row[]>();
  private unreadable: DeadLetter[] = [];
  /** A definition is repeated with each batch, and only its first copy counts. */
  private readonly definitions = new Set<string>();

  /** How many tombstones had been read when the oldest row was added. */
  private heeded = 0;

  constructor(
    private readonly topic: Topic,
    private readonly tombstones: Tombstones,
  ) {}

  add(entries: Entry[]): void {
    const { topic, tombstones } = this;
    if (this.count === 0) this.heeded = tombstones.count;
    for (const entry of entries) {
      this.bytes += entry.value.length;
      this.end = entry.offset + 1;
      const record = this.read(entry);
      if (record.type === 'dead_letter' && topic !== 'dead-letters') {
        // The scorer and the rewarder report on their own input.
        if (topic !== 'usage' && topic !== 'observations') this.unreadable.push(record);
        continue;
      }
      if (tombstones.covers(record, entry.time)) continue;
      const destination = destinationOf(withoutForgottenExamples(record, tombstones));
      if (Array.isArray(destination)) this.putJson(entry, ...destination);
      else if (destination) this.put(destination, { entry: storable(entry, record) });
    }
  }

  /**
   * Resolves once the rows are durable, with a dead letter for each entry that gave none. Those that
   * are added meanwhile wait for the next flush.
   */
  async flush(warehouse: Warehouse): Promise<DeadLetter[]> {
    const { tables, unreadable, tombstones, heeded } = this;
    this.tables = new Map();
    this.unreadable = [];
    this.count = this.bytes = 0;
    this.end = undefined;
    // An erasure waits only for the entries that were on the log when its tombstones were.
    if (tables.size > 0) await tombstones.catchUp();
    const isKept = ({ entry }: Row): boolean => !tombstones.covers(this.read(entry), entry.time);
    for (const [table, all] of tables) {
      const rows = tombstones.count === heeded ? all : all.filter(isKept);
      if (rows.length === 0) continue;
      unreadable.push(...(await this.insert(await warehouse.client(), table, rows)));
    }
    return unreadable;
  }

  private read(entry: Entry): AnyRecord | PackedInference {
    const { topic } = this;
    return readOrDeadLetter(topic, entry, (bytes) =>
      topic === 'usage' ? eventOf(entry) : decode(topic, bytes),
    );
  }

  private put(table: string | Container, row: Row): void {
    if (!this.tables.get(table)?.push(row)) this.tables.set(table, [row]);
    this.count++;
  }

  private putJson(entry: Entry, table: string, columns: object): void {
    const json = JSON.stringify(columns);
    if (table === 'raw_definitions') {
      if (this.definitions.has(json)) return;
      this.definitions.add(json);
    }
    const { partition, offset, time } = entry;
    const origin = `"log_partition":${partition},"log_offset":${offset},"log_time":${time}`;
    this.put(table, { entry, line: `{${origin},${json.slice(1)}` });
  }

  /** Inserts the rows, and returns those that ClickHouse refuses, found by halving. */
  private async insert(
    client: ClickHouseClient,
    table: string | Container,
    rows: Row[],
  ): Promise<DeadLetter[]> {
    const [target, body] =
      typeof table === 'string'
        ? [`${table} FORMAT JSONEachRow`, jsonLines(inSlices(rows, ({ line }) => line!))]
        : [`${table.table} FORMAT Avro`, table.file(inSlices(rows, ({ entry }) => entry))];
    try {
      const { stream } = await client.exec({
        query: `INSERT INTO ${target}`,
        clickhouse_settings: { input_format_avro_allow_missing_fields: 1 },
        values: Readable.from(body, { objectMode: false }),
      });
      await text(stream);
      return [];
    } catch (error) {
      if (!(error instanceof ClickHouseError && BAD_ROWS.test(error.type ?? ''))) throw error;
      if (rows.length === 1) return [deadLetter(this.topic, rows[0]!.entry, error)];
      const half = Math.ceil(rows.length / 2);
      return [
        ...(await this.insert(client, table, rows.slice(0, half))),
        ...(await this.insert(client, table, rows.slice(half))),
      ];
    }
  }
}

function storable(entry: Entry, record: AnyRecord | PackedInference): Entry {
  // A private inference from another producer still has its content in the bytes.
  if (record.type === 'inference' && record.private) return { ...entry, value: encode(record) };
  // A sum that overflowed would make every mean infinite.
  return record.type === 'reward' && record.latency_ms === Infinity
    ? { ...entry, value: encode({ ...record, latency_ms: null }) }
    : entry;
}

/** A body is made a slice at a time as it is sent, so it is never held whole and stalls no request. */
const SLICE_ROWS = 128;

function* inSlices<T>(rows: Row[], part: (row: Row) => T): Generator<T[]> {
  for (let at = 0; at < rows.length; at += SLICE_ROWS)
    yield rows.slice(at, at + SLICE_ROWS).map(part);
}

function* jsonLines(slices: Iterable<string[]>): Generator<Buffer> {
  for (const lines of slices) yield Buffer.from(`${lines.join('\n')}\n`);
}

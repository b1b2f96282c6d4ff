// A model goes through the log to the warehouse, where its users find it. It shares `placements`:
// a topic of its own would need new rights of every Kafka deployment.
import type { ClickHouseClient } from '@clickhouse/client';
import { awaitPlacements } from '../log/lag.js';
import type { Log, Message } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import type { TasteModel } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { FORMAT } from './features.js';
import { Taste, type Part } from './model.js';
import { NO_SCOPE } from './names.js';

export type Head = Pick<TasteModel, 'version' | 'generation' | 'format' | 'labelled_until'>;

/** Writes through the lead, so that a deposed leader's parts cannot replace its successor's. */
export type Write = (messages: Message[]) => Promise<void>;

/** Resolves once the warehouse holds them. The pooled part, which is last, says that all are there. */
export async function storeModel(
  log: Log,
  write: Write,
  parts: TasteModel[],
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  await write(parts.map((part) => toMessage(part)));
  await awaitPlacements(log, signal);
}

export async function newestHead(client: ClickHouseClient, policy: string): Promise<Head | null> {
  const [head] = await select<Head>(
    client,
    `SELECT version, generation, format, toUnixTimestamp64Milli(labelled_until) AS labelled_until
     FROM raw_taste_models WHERE policy = {policy:String} AND scope = ''
     ORDER BY precedence DESC LIMIT 1`,
    { policy },
  );
  return head ?? null;
}

/** The policy's newest model, which may be the one that is `held`. Null if it has none. */
export async function loadModel(
  client: ClickHouseClient,
  policy: string,
  held?: Taste,
): Promise<Taste | null> {
  const head = await newestHead(client, policy);
  if (head?.format !== FORMAT) return null;
  if (head.version === held?.version) return held;
  const parts = await select<Part>(
    client,
    `SELECT scope, centre, buckets, weights FROM raw_taste_models FINAL
     WHERE policy = {policy:String} AND version = {version:String}`,
    { policy, version: head.version },
  );
  // It may have been replaced between the two queries.
  const isWhole = parts.some(({ scope }) => scope === NO_SCOPE);
  return isWhole ? new Taste(head.version, parts) : (held ?? null);
}

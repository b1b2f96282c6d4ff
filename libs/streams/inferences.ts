import type { ClickHouseClient } from '@clickhouse/client';
import type { Reward } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { SERVED, type Served } from './served.js';

/** ClickHouse takes a parameter of at most 128 KiB, and escaping may triple its size. */
const MAX_KEYS_BYTES = 40_000;

/** For each reward, the number of tokens in its inferences, once their prompts are whole. */
export async function countTokens(client: ClickHouseClient, rewards: Reward[]): Promise<number[]> {
  const size = 'prompt_length + length(completion_tokens) AS size';
  const found = await lookUp<{ size: number }>(client, rewards, size, 'sent_inferences');
  return rewards.map((reward) => found.get(reward)!.reduce((sum, row) => sum + row.size, 0));
}

export function readServed(
  client: ClickHouseClient,
  rewards: Reward[],
): Promise<Map<Reward, Served[]>> {
  // A lone call has no parent, and to plan the restoring of prompts takes a tenth of a second.
  const areLone = rewards.every(({ inference_ids }) => inference_ids.length === 1);
  const view = areLone ? 'sent_inferences' : 'inferences';
  return lookUp<Served>(client, rewards, `id, ${SERVED.join(', ')}`, view);
}

/** Each reward's rows of a view, in the order of its `inference_ids`. */
async function lookUp<Row>(
  client: ClickHouseClient,
  rewards: Reward[],
  columns: string,
  view: 'inferences' | 'sent_inferences',
): Promise<Map<Reward, Row[]>> {
  // Only a condition on the conversation alone reaches the parents of a prompt.
  const query = `
    WITH wanted AS (
      SELECT pair.1 AS conversation, pair.2 AS inference
      FROM (SELECT arrayJoin(JSONExtract({keys:String}, 'Array(Tuple(String, String))')) AS pair)
    )
    SELECT (conversation_id, id) AS key, ${columns} FROM ${view}
    WHERE conversation_id IN (SELECT conversation FROM wanted) AND (conversation_id, id) IN wanted`;
  const rows = new Map<string, Row>();
  for (const keys of inChunks(rewards.flatMap(keysOf))) {
    const found = await select<{ key: string[] }>(client, query, { keys: `[${keys.join()}]` });
    for (const { key, ...row } of found) rows.set(JSON.stringify(key), row as Row);
  }
  return new Map(
    rewards.map((reward) => [reward, keysOf(reward).flatMap((key) => rows.get(key) ?? [])]),
  );
}

function keysOf({ conversation_id, inference_ids }: Reward): string[] {
  return inference_ids.map((id) => JSON.stringify([conversation_id, id]));
}

function* inChunks(keys: string[]): Generator<string[]> {
  let [chunk, bytes] = [[] as string[], 0];
  for (const key of keys) {
    if (bytes + Buffer.byteLength(key) > MAX_KEYS_BYTES) {
      yield chunk;
      [chunk, bytes] = [[], 0];
    }
    chunk.push(key);
    bytes += Buffer.byteLength(key) + 1;
  }
  if (chunk.length > 0) yield chunk;
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { expect } from '@jest/globals';
import { asyncBufferFromFile, parquetMetadataAsync } from 'hyparquet';
import { writeBatch } from '../libs/batches/parquet.js';
import type { Client } from '../libs/client/client.js';
import { runExport } from '../libs/export/export.js';
import { LIMITS } from '../libs/limits/limits.js';
import { Onpolicy } from '../libs/sdk/index.js';
import { sum } from '../libs/stats/sum.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { scratchFolder } from './scratch.js';

const MILLION = 1_000_000;
const SLOW = { flushTimeoutMs: 170_000, requestTimeoutMs: 170_000 };

const listOf = (length: number, item: (at: number) => number): number[] =>
  Array.from({ length }, (_, at) => item(at));

/** The values in a Parquet file's column of lists. Reading them would take Jest a long time. */
async function valuesIn(path: string, column: string): Promise<number> {
  const { row_groups } = await parquetMetadataAsync(await asyncBufferFromFile(path));
  const chunks = row_groups.flatMap(({ columns }) => columns.map(({ meta_data }) => meta_data!));
  const own = chunks.filter(({ path_in_schema }) => path_in_schema[0] === column);
  return sum(own.map(({ num_values }) => Number(num_values)));
}

/** Counts the tokens of a checkpoint's episodes in a batch, and in an export. */
async function tokensInFiles(client: Client, checkpoint: string): Promise<number[]> {
  const [batch, out] = ['batch', 'export'].map((name) => join(scratchFolder(), `${name}.parquet`));
  const warehouse = createClient({
    url: client.url,
    pathname: '/sql',
    request_timeout: 170_000,
    log: { level: ClickHouseLogLevel.OFF },
  });
  const span = { arrived_from: 0, arrived_until: Date.parse('2200-01-01') };
  await writeBatch(warehouse, { policy: 'default', checkpoints: [checkpoint], ...span }, 0, batch!);
  await warehouse.close();
  const filter = { checkpoints: [checkpoint] };
  await runExport(client, { out: out!, filter, form: { format: 'parquet' } });
  return Promise.all([batch!, out!].map((path) => valuesIn(path, 'logprobs')));
}

/** A completion of a million tokens with every digit of its logprobs, and a call that continues it. */
export async function carryMillionTokens(client: Client): Promise<void> {
  const completion_tokens = listOf(MILLION, (at) => 100_000 + (at % 51_643));
  const logprobs = listOf(MILLION, (at) => -Math.fround(1 / (3 + (at % 1000))));
  const first = { id: 'first', prompt_tokens: [1], completion_tokens, logprobs };
  const second = { id: 'second', parent_id: 'first', prefix_length: MILLION + 1 };
  const onpolicy = new Onpolicy({ url: client.url, wholePrompts: true, ...SLOW });
  const episode = onpolicy.episode({ conversation_id: 'million' });
  episode.inference({ checkpoint: 'million', ...first });
  episode.inference({ checkpoint: 'million', ...second, completion_tokens: [2], logprobs: [-1] });
  const rewards = onpolicy.rewards({ policy: 'default', include: 'tokens' });
  episode.close();
  expect(await onpolicy.flush()).toMatchObject({ accepted: 3 });
  await client.settle();

  const total = sum(completion_tokens);
  const rows = await client.rows(`
    SELECT arraySum(prompt_tokens) AS prompt, arraySum(completion_tokens) AS completion, logprobs[-1] AS last
    FROM inferences WHERE conversation_id = 'million' ORDER BY id`);
  expect(rows).toEqual([
    { prompt: 1, completion: total, last: logprobs.at(-1) },
    { prompt: 1 + total, completion: 2, last: -1 },
  ]);
  expect(await tokensInFiles(client, 'million')).toEqual([2 * MILLION + 3, 2 * MILLION + 3]);
  for await (const { conversation_id, inferences } of rewards) {
    if (conversation_id !== 'million') continue;
    const [one, other] = inferences!;
    expect([sum(one!.logprobs), sum(other!.prompt_tokens)]).toEqual([sum(logprobs), 1 + total]);
    break;
  }
  await onpolicy.close();
}

/** An inference with as many tokens as are allowed, and a record that is nearly as large. */
export async function carryMostTokens(client: Client): Promise<void> {
  const half = LIMITS.tokensPerInference / 2;
  const tokens = listOf(half - 2, (at) => 100_000 + (at % 51_643));
  const prompt_text = 'x'.repeat(5_000_000);
  const link = { parent_id: 'most-inference', prefix_length: half, prompt_suffix_tokens: tokens };
  for (const event of [
    inference('most', { checkpoint: 'most', prompt_tokens: tokens, prompt_text }),
    inference('most', { checkpoint: 'most', id: 'next', prompt_tokens: [], ...link }),
    signal('close', 'most'),
  ]) {
    expect((await client.send([event])).rejected).toEqual([]);
  }
  await client.settle();
  const sql = `SELECT arraySum(prompt_tokens) AS total FROM inferences WHERE conversation_id = 'most' AND id = 'next'`;
  expect(await client.rows(sql)).toEqual([{ total: 2 * sum(tokens) + 8 + 9 }]);
  expect(await tokensInFiles(client, 'most')).toEqual([3 * half, 3 * half]);
}

/** Each kind of text at its limit, in one episode. */
export async function carryLongestTexts(client: Client): Promise<void> {
  const length = LIMITS.textBytes - 1000;
  const code = (bytes: number, name: string) =>
    Array.from({ length: bytes / 20 }, (_, at) => `${name}${at} = f(${at % 97});`.padEnd(19)).join(
      '\n',
    );
  const text = code(length, 'a');
  const [before, after] = [code(length / 3, 'a'), code(length / 3, 'b')];
  const texts = { checkpoint: 'texts', prompt_text: text, completion_text: 'Done.' };
  for (const event of [
    inference('texts', texts),
    inference('texts', { checkpoint: 'texts', id: 'labelled', attributes: { text } }),
    signal('tool_call', 'texts', { name: 'Bash', status: 'declined', input: text }),
    signal('edit_check', 'texts', { edit_id: 'e', before, after, current: after }),
    signal('follow_up', 'texts', { text }),
    signal('close', 'texts'),
  ]) {
    expect((await client.send([event])).rejected).toEqual([]);
  }
  await client.settle();
  await eventually(async () => {
    const sql = `SELECT edit_persistence, declined_tool_calls, dissatisfied IS NOT NULL AS is_read,
      length(attributes['text']) AS length FROM episodes WHERE conversation_id = 'texts'`;
    expect(await client.rows(sql)).toEqual([
      { edit_persistence: 1, declined_tool_calls: 1, is_read: 1, length: text.length },
    ]);
  });
  const out = join(scratchFolder(), 'kto.jsonl');
  const form = { format: 'kto', goodAbove: 9, badBelow: 9, minMargin: 0 } as const;
  await runExport(client, { out, filter: { checkpoints: ['texts'] }, form });
  expect(readFileSync(out, 'utf8').includes(JSON.stringify(text))).toBe(true);
  expect(await client.rows('SELECT cause FROM dead_letters')).toEqual([]);
}

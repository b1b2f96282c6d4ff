import { randomUUID } from 'node:crypto';
import { appendFile, stat, symlink, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { batchRows } from '../batches/parquet.js';
import { Worker } from '../processes/worker.js';
import { literal } from '../warehouse/literal.js';
import { NO_ATTEMPT } from '../tasks/rollouts/groups.js';
import { pages, type Reading } from './pages.js';
import type { ParquetWriter } from './parquet-writer.js';
import { judged, kept } from './selection.js';

const [SOURCE, TARGET] = ['rows.native', 'rows.parquet'];

/** A token, its mask and its logprob. */
const SIZE = '13 * (prompt_length + length(completion_tokens))';

/**
 * Writes the rows of a batch, with each policy's mean reward as its baseline, and gives the file.
 * Parquet files do not concatenate, so the pages are gathered on disk in a format that does.
 */
export async function exportParquet(reading: Reading, folder: string): Promise<string> {
  const { client, tally } = reading;
  const policies = await client.rows<{ policy: string; baseline: number | null; grouped: number }>(`
    SELECT policy, avgOrNullIf(reward, left_out IS NULL AND ${NO_ATTEMPT}) AS baseline,
      count(group_id) AS grouped
    FROM (${judged(reading.selection)}) GROUP BY policy ORDER BY policy`);

  for (const { policy, baseline, grouped } of policies) {
    const selection = { ...reading.selection, policy };
    for await (const page of pages({ ...reading, selection }, SIZE)) {
      // A group may span pages, but a policy with none is spared a pass over the others.
      const peers = grouped > 0 ? kept(selection) : undefined;
      const rows = batchRows(kept(selection, page), `toFloat64(${baseline ?? 0})`, peers);
      const query = `SELECT *, ${literal(policy)} AS policy FROM (${rows})`;
      await appendFile(join(folder, SOURCE), await client.sql(query, 'Native'));
      tally.write(0, page.episodes);
    }
  }
  const hasRows = tally.episodes > 0 && (await stat(join(folder, SOURCE))).size > 0;
  if (hasRows) tally.write(await convert(folder), 0);
  return join(folder, TARGET);
}

/** Gives the number of rows. */
async function convert(folder: string): Promise<number> {
  // ClickHouse reads a `*` or `{` in a path as a pattern, so it is given a link with neither.
  const link = join(tmpdir(), `onpolicy-export-${randomUUID()}`);
  await symlink(resolve(folder), link);
  const writer = new Worker<ParquetWriter>('ClickHouse', 'libs/export/parquet-writer.js');
  try {
    return await writer.call('convert', { source: join(link, SOURCE), target: join(link, TARGET) });
  } finally {
    await writer.stop();
    await unlink(link);
  }
}

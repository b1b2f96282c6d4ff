import { basename } from 'node:path';
import { moveOver } from '../artifacts/files.js';
import type { Client } from '../client/client.js';
import { checkPolicy } from '../client/policies.js';
import { addDatasetInfo, readDatasetInfo, withDraftFolder } from './destination.js';
import { datasetInfo } from './layouts.js';
import { PAGE_LIMITS, type PageLimits, type Reading } from './pages.js';
import { exportParquet } from './parquet.js';
import { BATCH_REASONS, selected, TOKEN_REASONS, type Filter } from './selection.js';
import { Tally } from './tally.js';
import { exportText, type Contents, type TextOptions } from './text.js';

export interface ExportJob {
  out: string;
  filter: Filter;
  form: { format: 'parquet' } | TextOptions;
  limits?: PageLimits;
  signal?: AbortSignal;
  /** How many of the selected episodes have been read. */
  onProgress?: (read: number, total: number) => void;
}

export interface ExportReport extends Contents {
  /** With none, no file is written. */
  rows: number;
  episodes: number;
  left_out: Record<string, number>;
  /** Its name in `dataset_info.json`, if it was listed there. */
  dataset: string | null;
}

const NO_TEXT: Contents = { layout: null, desirable_rows: null, wrapped_rows: 0 };

/** Writes `out` whole, or leaves it as it was. */
export async function runExport(client: Client, job: ExportJob): Promise<ExportReport> {
  const { out, form, signal } = job;
  const isListed = form.format !== 'parquet' && form.llamaFactory;
  if (isListed) await readDatasetInfo(out);
  await checkPolicy(client, job.filter.policy);

  return withDraftFolder(out, async (folder, path) => {
    const reading = await beginReading(client, job);
    const { path: draft, ...contents } =
      form.format === 'parquet'
        ? { path: await exportParquet(reading, folder), ...NO_TEXT }
        : await exportText(reading, form, folder, signal);
    signal?.throwIfAborted();

    const { rows, episodes, left_out } = reading.tally;
    const report = { rows, episodes, left_out: { ...left_out }, ...contents, dataset: null };
    if (rows === 0) return report;
    await moveOver(draft, path);
    if (!isListed) return report;
    const entry = datasetInfo(basename(out), form.format, contents.layout!);
    return { ...report, dataset: await addDatasetInfo(out, entry) };
  });
}

async function beginReading(client: Client, job: ExportJob): Promise<Reading> {
  const { filter, form, limits = PAGE_LIMITS, signal, onProgress } = job;
  const [extent] = await client.rows<{ total: number; closedBy: number }>(`
    SELECT count() AS total, toUnixTimestamp64Milli(max(closed_at)) AS closedBy
    FROM (${selected(filter)})`);
  const { total, closedBy } = extent!;
  const harmless = form.format === 'parquet' ? BATCH_REASONS : [...BATCH_REASONS, ...TOKEN_REASONS];
  let read = 0;
  const advance = (episodes: number): void => {
    signal?.throwIfAborted();
    onProgress?.((read += episodes), total);
  };
  return {
    client,
    selection: { ...filter, closedBy, harmless },
    limits,
    tally: new Tally(),
    advance,
  };
}

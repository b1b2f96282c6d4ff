import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { clickhousePython } from '../infra/python.js';
import { packagePath } from '../libs/package/paths.js';
import { DocExamples } from './doc-examples.js';
import type { RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { HOSTILE, pipelineWithKnownData } from './sql-data.js';

let python: string;
let pipeline: RunningPipeline;

beforeAll(async () => {
  [python, pipeline] = await Promise.all([clickhousePython(), pipelineWithKnownData()]);
});
afterAll(() => pipeline.stop());

describe('stock clickhouse-connect', () => {
  it('reads episodes as the docs show', async () => {
    const page = new DocExamples('docs/sql.md');
    const printed = await page.run('clickhouse_connect', { url: pipeline.url, python });
    expect(printed).toMatch(/base +0\.0625\ntab-0001 +0\.5000\n/);
  });

  it('reads rows, frames and Arrow, with parameters and settings, and parses errors', async () => {
    const own = join(scratchFolder(), 'own.csv');
    writeFileSync(own, 'CONTENTS\n');
    const text = `${HOSTILE}\t\n`;
    const script = packagePath('test/python/clickhouse_client.py');
    const { stdout } = await promisify(execFile)(python, [script, pipeline.url, text, own]);
    const [first] = await pipeline.query("SELECT arrived_at FROM episodes WHERE episode_id = 'a1'");
    expect(JSON.parse(stdout)).toMatchObject({
      ping: true,
      count: 9,
      first: {
        episode_id: 'a1',
        reward: 0.9,
        dissatisfied: null,
        measures: { edit_persistence: 1 },
      },
      arrived_at: String(first!.arrived_at).replace(' ', 'T'),
      frame: [0.9, -0.875, 0.75, -0.25, -0.25, 0, 0.75, 0.75, 0],
      arrow: ['a1', 'a2', 't1', 't2', 't3', 't4', 't5', 't6', 't7'],
      columns: ['policy', 'status', 'excluded_reason', 'episodes'],
      streamed: [2, 2, 1],
      views: 14,
      bound: [text],
      formatted: [text],
      long: [7, text],
      mistake: [47, 'UNKNOWN_IDENTIFIER'],
      limit: [396, 'TOO_MANY_ROWS_OR_BYTES'],
      write: [164, 'READONLY'],
      file: [497, 'ACCESS_DENIED'],
    });
  });
});

// Each fixture is a data folder that a release left behind. make-fixture.js says what is in it.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { packagePath } from '../../libs/package/paths.js';
import { released } from '../../libs/records/schemas.js';
import { FORMAT_FILE, FORMAT_VERSION } from '../../services/runtime/data-folder.js';
import { onpolicy } from '../cli.js';
import { signal } from '../events.js';
import { eventually } from '../eventually.js';
import { LONG } from '../long.js';
import { TINY_CODE } from '../model-fixtures.js';
import { outsideTrainer } from '../outside-trainer.js';
import { runPipeline, type RunningPipeline } from '../running-pipeline.js';
import { scratchFolder } from '../scratch.js';

type Row = Record<string, unknown>;

/** What the release itself read from the folder. */
interface Contents {
  made_at: number;
  migrations: string[];
  schema_ids: number[];
  rewards: Row[];
  checkpoints: Row[];
  views: Record<string, Row[]>;
}

const FIXTURES = packagePath('test/compatibility/fixtures');
const formats = readdirSync(FIXTURES).map((name) => Number(/\d+/.exec(name)![0]));

function unpack(format: number) {
  const folder = scratchFolder();
  execFileSync('tar', ['-xzf', join(FIXTURES, `format-${format}.tar.gz`), '-C', folder]);
  const read = (name: string) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const contents: Contents = read('contents.json');
  return { data: join(folder, 'data'), settings: read('onpolicy.yaml'), contents };
}

/** Each takes some seconds, so the oldest two are opened on request. */
describe.each(formats.filter((format) => LONG || format >= 3))(
  'a folder of format %i',
  (format) => {
    const { data, settings, contents } = unpack(format);
    let pipeline: RunningPipeline;
    const get = async (path: string) => (await fetch(pipeline.url + path)).json();

    beforeAll(async () => {
      // A minute has passed since it was stopped, however old it is, so its windows are still open.
      const [now, age] = [Date.now, Date.now() - contents.made_at];
      jest.spyOn(Date, 'now').mockImplementation(() => now() - age + 60_000);
      pipeline = await runPipeline({ ...settings, data, model: { source: TINY_CODE } });
    });
    afterAll(async () => {
      await pipeline?.stop();
      jest.restoreAllMocks();
    });

    it('is marked with the present format', () => {
      expect(readFileSync(join(data, FORMAT_FILE), 'utf8')).toBe(`${FORMAT_VERSION}\n`);
    });

    it('has every row of its views, and no other', async () => {
      const sorted = (rows: Row[]) => rows.map((row) => JSON.stringify(row)).sort();
      for (const [view, rows] of Object.entries(contents.views)) {
        const columns = Object.keys(rows[0]!).map((name) => `\`${name}\``);
        const present = await pipeline.query(`SELECT ${columns.join()} FROM ${view}`);
        expect({ [view]: sorted(present) }).toEqual({ [view]: sorted(rows) });
      }
      expect(
        await pipeline.query(
          `SELECT reward, toInt32(count()) AS n FROM episodes WHERE status = 'trained' GROUP BY 1 ORDER BY 1`,
        ),
      ).toEqual([
        { reward: -0.25, n: 8 },
        { reward: 0.75, n: 8 },
      ]);
    });

    it('has its log, and its batch', async () => {
      expect(await get('/v1/rewards?policy=tab')).toMatchObject({ records: contents.rewards });
      expect(await get('/v1/checkpoints?policy=tab')).toMatchObject({
        records: contents.checkpoints,
      });
      const { batch_id, content_hash } = contents.checkpoints.find(
        (e) => e.type === 'batch_sealed',
      )!;
      const batch = await fetch(`${pipeline.url}/v1/policies/tab/batches/${batch_id}`);
      expect(
        createHash('sha256')
          .update(Buffer.from(await batch.arrayBuffer()))
          .digest('hex'),
      ).toBe(content_hash);
    });

    it('closes its open episode with old and new signals, and knows an old event again', async () => {
      await pipeline.client.send([
        signal('tool_call', 'open', { name: 'grep', status: 'invalid' }),
        signal('edit_check', 'open', { edit_id: 'open-edit', survival: 0.25 }),
        signal('close', 'open'),
      ]);
      expect(
        await pipeline.query(
          `SELECT edits, edit_persistence, tool_calls, invalid_tool_calls, close_reason
         FROM episodes WHERE episode_id = 'open'`,
        ),
      ).toEqual([
        {
          edits: 1,
          edit_persistence: 0.25,
          tool_calls: 1,
          invalid_tool_calls: 0,
          close_reason: 'close',
        },
      ]);
    });

    it('serves its checkpoint, and trains the next from it', async () => {
      const { client } = pipeline;
      const request = { model: 'tab', prompt: 'return ', max_tokens: 3, temperature: 1 };
      const complete = async (episode: string) => {
        const { text, checkpoint, ...place } = await client.complete(request, {
          user: episode,
          episode,
        });
        return { checkpoint, place };
      };
      const served = await Promise.all(
        Array.from({ length: 16 }, (_, at) => complete(`next${at}`)),
      );
      expect(new Set(served.map(({ checkpoint }) => checkpoint))).toEqual(new Set(['tab-0001']));
      await eventually(async () => {
        const recorded = await client.rows(
          `SELECT 1 FROM inferences WHERE checkpoint = 'tab-0001'`,
        );
        expect(recorded).toHaveLength(16);
      });
      await client.send(
        served.flatMap(({ place }, at) => [
          signal('suggestion', `next${at}`, {
            ...place,
            outcome: at % 2 ? 'rejected' : 'accepted',
          }),
          signal('close', `next${at}`, place),
        ]),
      );
      expect(
        await outsideTrainer(pipeline.url, 'tab').event('checkpoint_published', 2),
      ).toMatchObject({ checkpoint: 'tab-0002', parent: 'tab-0001' });
    });
  },
);

describe('the format version', () => {
  it('has a fixture for each one before it', () => {
    for (let format = 1; format < FORMAT_VERSION; format++) expect(formats).toContain(format);
  });

  it('has risen, if there is a migration or a schema that the newest fixture lacks', () => {
    const newest = Math.max(...formats);
    const { migrations, schema_ids } = unpack(newest).contents;
    const added = [
      ...readdirSync(packagePath('schemas/clickhouse')).filter((one) => !migrations.includes(one)),
      ...released.filter(({ schema_id }) => !schema_ids.includes(schema_id)),
    ];
    expect(FORMAT_VERSION).toBeGreaterThanOrEqual(added.length > 0 ? newest + 1 : newest);
  });
});

describe('a folder that this version cannot read', () => {
  const stateOf = (folder: string) =>
    ['.', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })].map((name) => {
      const { size, mtimeMs } = statSync(join(folder, name));
      return { name, size, mtimeMs };
    });

  function folderMarked(text: string): string {
    const data = scratchFolder();
    mkdirSync(join(data, 'log'));
    writeFileSync(join(data, 'scoring.yaml'), 'a_newer_setting: 1');
    writeFileSync(join(data, FORMAT_FILE), text);
    return data;
  }

  it.each(['start --port 0', 'status', 'rebuild'])(
    'is refused by `%s`, and left as it is',
    async (command) => {
      const data = folderMarked(`${FORMAT_VERSION + 1}\n`);
      const before = stateOf(data);
      expect(await onpolicy(...command.split(' '), '--data', data)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`format version ${FORMAT_VERSION + 1}, from a newer`),
      });
      expect(stateOf(data)).toEqual(before);
    },
  );

  it('is not taken for an old one when its mark is damaged', async () => {
    await expect(runPipeline({ data: folderMarked('') })).rejects.toThrow('is damaged');
  });
});

import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import { onpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { ScratchRepository } from './git.js';
import { ndjson } from './importing.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { needing } from './programs.js';

const fixture = (name: string) => packagePath('libs/importers/fixtures', name);

let pipeline: RunningPipeline;
beforeAll(async () => {
  pipeline = await runPipeline();
});
afterAll(() => pipeline.stop());

async function importing(text: string, ...args: string[]) {
  const file = join(scratchFolder(), 'file');
  writeFileSync(file, text);
  const { code, stdout, stderr } = await onpolicy(
    'import',
    file,
    '--json',
    '--url',
    pipeline.url,
    ...args,
  );
  expect(code).toBe(0);
  return { ...JSON.parse(stdout), stderr };
}

needing('git').describe('docs/importing.md', () => {
  it('has examples that run', async () => {
    const page = new DocExamples('docs/importing.md');
    const { url } = pipeline;
    mkdirSync(join(page.folder, 'transcripts'));
    for (const name of ['session.jsonl', 'aider.txt', 'rollout.jsonl']) {
      copyFileSync(fixture(name), join(page.folder, 'transcripts', name));
    }
    const repository = new ScratchRepository(join(page.folder, 'app'));
    repository.commit(Date.UTC(2025, 0), { 'menu.txt': 'tea\n' });
    repository.commit(Date.UTC(2025, 11), { 'menu.txt': 'tea\nsoup\n' });

    // The measured shares are the concern of the classifier's and the survival's own tests.
    const table = (text: string) =>
      text.match(/^model-.*/gm)!.map((row) => row.replace(/[\d.]+%/g, '').split(/ +/));
    const printed = await page.run('--repo ./app', { url });
    expect(table(printed)).toEqual(table(page.take('edits kept', ['text']).code));

    expect(JSON.parse(await page.run('events.jsonl', { url }))).toMatchObject({
      episodes: 1,
      models: [{ model: 'base', accepted: { share: 1, of: 1 } }],
    });
    const edit = (code: string) => code.replace('dist/', `${packagePath('dist')}/`);
    expect(await page.run('load-tests/persistence', { url, edit })).toMatch(
      /codex +2 +100.0 +100.0/,
    );
    expect(page.unrun()).toEqual([]);
  });
});

needing('git').describe('onpolicy import', () => {
  it('adds what is new in a transcript or its repository, and nothing twice', async () => {
    const history = readFileSync(fixture('aider.txt'), 'utf8').replaceAll('2025-03', '2025-04');
    const repository = new ScratchRepository(join(scratchFolder(), 'project'));
    repository.commit(Date.UTC(2025, 0), { 'menu.txt': 'tea\n' });
    const measuring = async (menu: string) => {
      repository.write({ 'menu.txt': menu });
      const { late_signals, models } = await importing(history, '--repo', repository.root);
      return [late_signals, models[0].edits_kept.share];
    };

    expect(await importing(history.split('#### /undo')[0]!)).toMatchObject({
      new_episodes: 1,
      models: [{ edits_kept: { share: 1, of: 1 }, dissatisfied: { share: null, of: 0 } }],
    });
    // The first turn gains its undo, a new check and its follow-up.
    expect(await importing(history)).toMatchObject({
      ...{ episodes: 4, new_episodes: 3, late_signals: 3 },
      models: [
        {
          ...{ model: 'model-a', episodes: 3, edits: 2, dissatisfied: { of: 2 } },
          ...{ edits_kept: { share: 0.5, of: 2 }, invalid_calls: { share: 0.25, of: 4 } },
        },
        { model: 'model-b', episodes: 1 },
      ],
    });
    expect(await measuring('tea\n')).toEqual([1, 0]);
    expect(await measuring('tea\n')).toEqual([0, 0]);
    expect(await measuring('tea\nsoup\n')).toEqual([1, 0.5]);
    expect(await measuring('tea\n')).toEqual([1, 0]);

    expect(await onpolicy('rescore', '--apply', '--url', pipeline.url)).toMatchObject({ code: 0 });
    const query = `SELECT edit_persistence AS kept, dissatisfied IS NOT NULL AS answered FROM episodes
      WHERE toYYYYMM(started_at) = 202504 AND edits > 0`;
    expect(await pipeline.query(query)).toEqual(Array(2).fill({ kept: 0, answered: 1 }));
  });

  it('points to rescore when the rewarder has forgotten the turn that grew', async () => {
    const brief = { window: '100ms', max_age: '100ms' };
    const forgetful = await runPipeline({
      dedup_horizon: '200ms',
      policies: { default: brief, tab: brief },
    });
    try {
      const history = readFileSync(fixture('aider.txt'), 'utf8');
      await importing(history.split('#### /undo')[0]!, '--url', forgetful.url);
      await setTimeout(1500);
      expect(await importing(history, '--url', forgetful.url)).toMatchObject({
        episodes: 4,
        new_episodes: 3,
        late_signals: 3,
      });
    } finally {
      await forgetful.stop();
    }
  });

  it('names the right key when both ids are misspelt', async () => {
    const file = join(scratchFolder(), 'file');
    writeFileSync(file, ndjson([{ type: 'close', ID: 'a', conversationId: 'c' }]));
    expect(await onpolicy('import', file, '--url', pipeline.url)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('did you mean "id"?'),
    });
  });

  it('rewards and closes the episodes of an event file, and reports its bad lines', async () => {
    const place = (id: number) => ({ conversation_id: 7, episode_id: id });
    const events = [
      ...[1, 2].map((id) => ({
        type: 'inference',
        id,
        ...place(id),
        policy: 'tab',
        checkpoint: 'c',
      })),
      { type: 'suggestion', id: 'x', ...place(2), outcome: 'maybe' },
      { type: 'suggestion', id: 'y', ...place(2), outcome: 'REJECTED' },
      { type: 'suggestion', id: 'z', ...place(1), outcome: 'accepted' },
    ];
    expect(await importing(ndjson(events))).toMatchObject({
      ...{ episodes: 2, problems: 1 },
      stderr: expect.stringMatching(/^\S+file:3: outcome: must be one of .*\n$/),
    });
    const query =
      "SELECT reward, source FROM episodes WHERE conversation_id = '7' ORDER BY episode_id";
    expect(await pipeline.query(query)).toEqual([
      { reward: 0.75, source: 'import' },
      { reward: -0.25, source: 'import' },
    ]);
  });

  it('refuses a folder with nothing to import, and makes no data folder', async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'LICENSE'), 'All rights reserved.');
    expect(await onpolicy('import', folder, '--data', join(folder, 'data'))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Skipped .*LICENSE: unknown format\n.*Nothing to import/),
    });
    expect(existsSync(join(folder, 'data'))).toBe(false);
  });
});

const publicData = process.env.ONPOLICY_TEST_DATA;
(publicData ? it : it.skip)('gives the published counts of the public data', async () => {
  const fresh = await runPipeline();
  const after = async (folder: string) => {
    const imported = await onpolicy('import', join(publicData!, folder), '--url', fresh.url);
    expect(imported).toMatchObject({ code: 0 });
    const [totals] = await fresh.query(`
      SELECT sum(tool_calls) AS calls, sum(edits) AS edited, sum(declined_tool_calls) AS declined
      FROM episodes`);
    return totals;
  };
  try {
    expect(await after('transcripts/claude-code')).toEqual({ calls: 491, edited: 96, declined: 8 });
    expect(await after('otlp')).toEqual({ calls: 491 + 11, edited: 96 + 3, declined: 8 });
    expect(await after('transcripts/aider')).toMatchObject({ edited: 96 + 3 + 138 });
  } finally {
    await fresh.stop();
  }
});

import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { parquetReadObjects } from 'hyparquet';
import { onpolicy, onpolicyWith } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { inference, signal } from './events.js';
import { TINY_CODE } from './model-fixtures.js';
import { outsideTrainer } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { repositoryOf, tapTests } from './task-repositories.js';

const NAMES = ['isValid', 'isEnabled', 'isReady', 'isOpen', 'isActive', 'isEmpty'];

/** The tiny model gets the last method right about one time in ten, from those before it. */
const REPOSITORY = {
  'node.js': `class Node {\n${NAMES.map((name) => `  ${name}() {\n    return false;\n  }\n`).join('')}}\nexports.node = new Node();\n`,
  'test.js': tapTests('./node.js', { empty: 'it.node.isEmpty() === false', loads: 'it.node' }),
};

let pipeline: RunningPipeline;
beforeAll(async () => {
  const out = scratchFolder();
  const { stdout } = await onpolicyWith(
    { ONPOLICY_SANDBOX__ISOLATION: 'none' },
    ...['tasks', repositoryOf(REPOSITORY), '--test', 'node test.js', '--out', out, '--json'],
    ...['--form', 'completion', '--min-size', '1', '--gate-share', '0'],
  );
  expect(JSON.parse(stdout)).toMatchObject({ functions: 6, train: 1, gate: 0 });
  const tasks = { files: [join(out, 'train.jsonl')], share: 0.8, attempts: 64, temperature: 0.8 };
  const tab = {
    mode: 'train',
    tasks,
    batch: { min_episodes: 160 },
    training: { steps_per_batch: 1 },
  } as const;
  const policies = { tab, default: { mode: 'observe' } } as const;
  pipeline = await runPipeline({
    model: { source: TINY_CODE },
    sandbox: { isolation: 'none' },
    policies,
  });
});
afterAll(() => pipeline.stop());

it('mixes grouped attempts into a batch at their share, and they change a checkpoint', async () => {
  // The users' episodes all earn the same, so whatever the model learns, it learns from the attempts.
  const request = { model: 'tab', prompt: 'const a =', max_tokens: 1, n: 32 };
  await pipeline.post('/v1/completions', request, { 'x-onpolicy-conversation': 'users' });
  await pipeline.client.send([{ type: 'close', id: 'end', conversation_id: 'users' }]);
  const trainer = outsideTrainer(pipeline.url, 'tab');
  const batch = await trainer.event('batch_sealed');
  expect(batch.reason).toBe('160 episodes are ready; 128 of its 160 are synthetic');

  const file = await (await fetch(`${trainer.route}/batches/${batch.batch_id}`)).arrayBuffer();
  const rows = (await parquetReadObjects({ file })) as {
    conversation_id: string;
    episode_id: string;
    reward: number;
    advantage: number;
  }[];
  const attempts = await pipeline.query(`
    SELECT episode_id, completion_text AS text FROM inferences WHERE source = 'synthetic'`);
  const isRight = new Map(
    attempts.map(({ episode_id, text }) => [
      episode_id,
      /^\s*return false;?\s*$/.test(String(text)),
    ]),
  );
  for (const row of rows) {
    const group = rows.filter(({ conversation_id }) => conversation_id === row.conversation_id);
    const mean = group.reduce((total, { reward }) => total + reward, 0) / group.length;
    expect(row.advantage).toBeCloseTo(row.reward - mean, 9);
    if (isRight.get(row.episode_id)) expect(row.reward).toBe(1);
  }
  expect(new Set(rows.map(({ reward }) => reward))).toContain(1);
  expect((await trainer.event('checkpoint_published')).kl).toBeGreaterThan(0);
});

it("counts attempts in the ledger, and in none of the users' figures", async () => {
  const [totals] = await pipeline.query(`SELECT
    (SELECT sum(episodes) FROM ledger WHERE policy = 'tab') AS ledger,
    (SELECT sum(episodes) FROM checkpoint_metrics WHERE policy = 'tab') AS metrics`);
  expect(totals).toEqual({ ledger: 160, metrics: 32 });
  expect(await pipeline.client.rescore({ policy: 'tab' })).toMatchObject([{ episodes: 32 }]);
});

it("reports on users' tool calls", async () => {
  const call = (id: string, command: string) =>
    signal('tool_call', 'a', { id, name: 'bash', status: 'ok', input: { command } });
  await pipeline.client.send([
    inference('a'),
    call('1', 'git status'),
    call('2', 'cat dist/a.js'),
    signal('close', 'a'),
  ]);
  await pipeline.client.settle();
  const { stdout } = await onpolicy('cheats', '--url', pipeline.url, '--since', '1d', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    checkpoints: [{ policy: 'default', checkpoint: 'base', calls: 2, flagged: { build: 1 } }],
    calls: [{ episode_id: 'a', id: '2', kind: 'build', evidence: 'cat dist/a.js' }],
  });
});

it('takes the settings in its page', () => {
  const page = new DocExamples('docs/tasks.md');
  expect(page.config('share:').policies.get('default')!.tasks.files).toEqual([
    join(page.folder, 'tasks/shop/train.jsonl'),
  ]);
  expect(page.config('suspect_call').policies.get('default')!.reward.terms).toHaveLength(5);
});

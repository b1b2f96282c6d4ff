// `onpolicy tail`, and the examples of docs/exporting.md.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { onpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { completion, inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { startRelay } from './faulty-relay.js';
import { TINY_CODE } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';

const pipeline = await runPipeline(
  {
    model: { source: TINY_CODE },
    policies: {
      small: { reward: 'tab', mode: 'train', batch: { min_episodes: 2 } },
    },
  },
  ['gateway', 'scorer', 'rewarder', 'warehouse', 'controller', 'sampler'],
);
const { url, client } = pipeline;
const relay = await startRelay(url);
let stopping: Promise<void> | undefined;
const stop = () => (stopping ??= pipeline.stop());
afterAll(async () => {
  relay.stop();
  await stop();
});

const page = new DocExamples('docs/exporting.md');
const fileOf = (name: string) => readFileSync(join(page.folder, name), 'utf8');
const linesOf = (text: string) => text.trimEnd().split('\n');
const texts = (prompt_text: string, completion_text: string) => ({ prompt_text, completion_text });

await client.send([
  ...completion('yes', 'accepted', texts('a =', ' 1')),
  ...completion('no', 'rejected', texts('a =', ' 2')),
  ...completion('hidden', 'accepted', { private: true }),
  inference('turn', texts('[{"role": "user", "content": "Fix it"}]', 'Fixed.')),
  signal('edit', 'turn', { path: 'a.ts' }),
  signal('edit_check', 'turn', { edit_id: 'turn-edit', survival: 1, weight: 1000 }),
  signal('close', 'turn'),
]);
await client.settle();

describe("the page's exports", () => {
  it('print and write what it shows', async () => {
    expect(await page.run('tab.parquet', { url })).toContain(page.take('Wrote', ['text']).code);
    expect(fileOf('tab.parquet').slice(0, 4)).toBe('PAR1');
    expect(linesOf(fileOf('tab-kto.jsonl'))).toHaveLength(2);

    const names = ['tab-sft.jsonl', 'agent-kto.jsonl', 'pairs.jsonl'];
    const printed = await Promise.all(names.map((name) => page.run(name, { url })));
    expect(printed[1]).toContain('1 desirable, 0 undesirable. KTO needs both');
    expect(names.map((name) => JSON.parse(fileOf(name)))).toMatchObject([
      { prompt: 'a =', completion: ' 1' },
      { completion: [{ role: 'assistant', content: 'Fixed.' }], label: true },
      { chosen: ' 1', rejected: ' 2' },
    ]);

    await page.run('--llama-factory', { url });
    expect(JSON.parse(fileOf('data/dataset_info.json'))).toEqual(
      JSON.parse(page.take('agent_sft', ['json']).code),
    );
  });

  it.each([
    [['--min-margin', '1'], '--min-margin is for --format dpo, not parquet'],
    [['--since', 'March'], 'a time such as'],
  ])('refuse %j', async (flags, said) => {
    const out = join(page.folder, 'refused');
    const { code, stderr } = await onpolicy('export', '--url', url, '-o', out, ...flags);
    expect([code, stderr, existsSync(out)]).toEqual([1, expect.stringContaining(said), false]);
  });
});

describe('tail', () => {
  it('follows from now, through a dropped connection, and shows no escape', async () => {
    const { output, stop } = page.start('--checkpoints', { url: relay.url });
    try {
      await eventually(() => expect(output.stderr).toContain('Following'));
      await client.send(completion('before', 'accepted'));
      await eventually(() => expect(output.stdout).toContain('before'));

      relay.rule = () => ({ status: 502 });
      relay.disconnect();
      await eventually(() => expect(output.stderr).toContain('Trying again'));
      await client.send([
        ...completion('during', 'superseded', { checkpoint: 'a\u009b2J\u202eb' }),
        inference('other'),
        signal('close', 'other'),
      ]);
      await client.settle();
      relay.rule = () => undefined;
      await eventually(() => expect(output.stdout).toContain('during'));
    } finally {
      expect((await stop()).code).toBe(0);
    }
    expect(linesOf(output.stdout).map((line) => line.replace(/^[\d:T-]{19}Z/, ''))).toEqual([
      '  tab  +0.75  base  before  accepted +0.75',
      '  tab  +0.00  a\uFFFD2J\uFFFDb  during  (excluded: superseded)',
    ]);
  });

  it("gives the latest as the stream's own records", async () => {
    const { records } = (await (await fetch(`${url}/v1/rewards`)).json()) as { records: object[] };
    const printed = await page.run('--last 2', { url });
    expect(linesOf(printed).map((line) => JSON.parse(line))).toHaveLength(2);
    for (const line of linesOf(printed)) expect(records).toContainEqual(JSON.parse(line));
    expect(printed).toContain('a\\u009b2J\\u202eb');
  });

  it('shows checkpoint events when asked, live or past', async () => {
    const sealed = /Z {2}small {2}batch_sealed {2}\S+ {2}2 episodes, mean \+0\.75\n/;
    const edit = (code: string) => code.replace('tab', 'small');
    const { output, stop } = page.start('--checkpoints', { url, edit });
    try {
      await eventually(() => expect(output.stderr).toContain('Following'));
      await client.send(
        ['s1', 's2'].flatMap((id) => completion(id, 'accepted', { policy: 'small' })),
      );
      await eventually(() => expect(output.stdout).toMatch(sealed));
    } finally {
      await stop();
    }
    expect((await onpolicy('tail', '--url', url, '--checkpoints', '-n', '1')).stdout).toMatch(
      sealed,
    );
  });

  it('ends quietly when its reader leaves', async () => {
    const edit = () => 'onpolicy tail --from-start --json | head -1';
    const { output, ended, child } = page.start('--last 2', { url, edit });
    let sent = 0;
    await eventually(async () => {
      await client.send(completion(`more${sent++}`, 'accepted'));
      expect(child.exitCode).not.toBeNull();
    });
    expect((await ended).code).toBe(0);
    expect(linesOf(output.stdout)).toHaveLength(1);
    expect(output.stderr).toMatch(/^Following .*\n$/);
  });

  it('prints the latest of a stopped pipeline, and fails where none answers', async () => {
    await client.settle();
    await client.send(completion('newest', 'rejected'));
    await stop();
    const stopped = await onpolicy('tail', '--data', pipeline.data, '--checkpoints');
    expect([stopped.code, linesOf(stopped.stdout).at(-1)]).toEqual([
      0,
      expect.stringContaining('-0.25  base  newest'),
    ]);
    relay.rule = () => ({ status: 502 });
    expect(await onpolicy('tail', '--url', relay.url)).toMatchObject({ code: 1 });
  });
});

it('has run every example', () => expect(page.unrun()).toEqual([]));

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { runExport, type ExportJob } from '../libs/export/export.js';
import type { TextOptions } from '../libs/export/text.js';
import { onpolicy } from './cli.js';
import { eventually } from './eventually.js';
import { ASK, EVENTS, kept, RESULT, within } from './export-episodes.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { scriptedModel } from './scripted-model.js';

const model = await scriptedModel([
  'On it.',
  '<tool_call>{"name": "ls", "arguments": {}}</tool_call>',
]);
const pipeline = await runPipeline({ model: { source: model.dir } });
afterAll(() => pipeline.stop());

const receipt = await pipeline.client.send(EVENTS);
expect(receipt.rejected).toEqual([]);
await pipeline.client.settle();

const DEFAULTS = { goodAbove: 0, badBelow: 0, minMargin: 0.1 };

async function exported(form: Partial<TextOptions> | 'parquet', job: Partial<ExportJob> = {}) {
  const out = join(scratchFolder(), 'a{1,2}*', form === 'parquet' ? 'out.parquet' : 'out.jsonl');
  const report = await runExport(pipeline.client, {
    out,
    filter: {},
    form: form === 'parquet' ? { format: form } : { format: 'kto', ...DEFAULTS, ...form },
    ...job,
  });
  const rows =
    form === 'parquet'
      ? await parquetReadObjects({ file: await asyncBufferFromFile(out) })
      : readFileSync(out, 'utf8')
          .trimEnd()
          .split('\n')
          .map((line) => JSON.parse(line));
  return { report, rows, out };
}

const everything = { parquet: await exported('parquet'), kto: await exported({}) };

const TAB = { filter: { policy: 'tab' } };
const CHAT = { filter: { checkpoints: ['chat'] } };
const asked = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'List it' },
];
const ls = { name: 'ls', arguments: { path: '.' } };
const calling = {
  role: 'assistant',
  content: '',
  tool_calls: [{ type: 'function', function: ls }],
};

describe('Parquet', () => {
  it("has a batch's rows, with each policy's own baseline", () => {
    const { report, rows } = everything.parquet;
    expect(report).toMatchObject({ rows: 11, episodes: 10 });
    expect(report.left_out).toEqual({
      greedy_sampling: 1,
      no_tokens: 3,
      private: 4,
      private_history: 1,
      superseded: 1,
    });
    expect(rows.find(({ episode_id }) => episode_id === 'a1')).toMatchObject({
      policy: 'tab',
      checkpoint: 'base',
      tokens: [5, 6, 7, 8, 9],
      loss_mask: [0, 0, 0, 1, 1],
      logprobs: [0, 0, 0, -0.5, -1.25],
      temperature: 0.5,
      reward: 0.75,
      advantage: 0.75 - (4 * 0.75 - 3 * 0.25) / 8,
    });
  });
});

describe('plain prompts', () => {
  it('give KTO a label on either side of the thresholds', async () => {
    const { report, rows } = await exported({}, TAB);
    expect(rows[0]).toEqual({
      prompt: 'a =',
      completion: ' 1',
      label: true,
      conversation_id: 'a1',
      episode_id: 'a1',
      reward: 0.75,
    });
    expect(rows.map(({ episode_id, label }) => `${episode_id} ${label}`).join()).toBe(
      'a1 true,a2 false,b1 true,b2 false,b3 false,c1 true,c2 false',
    );
    expect(report.left_out).toEqual({ neutral: 1, no_text: 1, private: 3, superseded: 1 });
    expect(report).toMatchObject({ desirable_rows: 3, wrapped_rows: 0 });
  });

  it('pair within a group or a prompt, and never an answer with itself', async () => {
    const { report, rows } = await exported({ format: 'dpo' }, TAB);
    expect(rows.toSorted((a, b) => a.prompt.localeCompare(b.prompt))).toMatchObject([
      { prompt: 'a =', chosen: ' 1', rejected: ' 2', chosen_reward: 0.75, rejected_reward: -0.25 },
      { prompt: 'b =', chosen: ' 1', rejected: ' 2', rejected_episode_id: 'b2' },
    ]);
    expect(report).toMatchObject({ episodes: 4, left_out: { unpaired: 4 } });
  });
});

describe('chats', () => {
  it('give a row for each inference, with its tool calls', async () => {
    const { report, rows } = await exported({ format: 'sft' }, CHAT);
    expect(rows.map(({ messages }) => messages)).toMatchObject([
      [...asked, calling],
      [...asked, calling, RESULT[1]!, { role: 'assistant', content: 'One file.' }],
    ]);
    expect(report.left_out).toEqual({ low_reward: 1, private: 1, private_history: 1 });
  });

  it('pair by their first inference, for TRL or for LLaMA-Factory', async () => {
    expect((await exported({ format: 'dpo' }, CHAT)).rows).toMatchObject([
      { prompt: asked, chosen: [calling], rejected: [{ role: 'assistant', content: 'No.' }] },
    ]);
    expect((await exported({ format: 'dpo', llamaFactory: true }, CHAT)).rows).toMatchObject([
      {
        system: 'Be brief.',
        conversations: [{ from: 'human', value: 'List it' }],
        chosen: { from: 'function_call', value: JSON.stringify([ls]) },
        rejected: { from: 'gpt', value: 'No.' },
      },
    ]);
  });

  it('make a whole file conversational, unless it is to be plain', async () => {
    const { report, rows, out } = everything.kto;
    expect(report.wrapped_rows).toBe(7);
    expect(rows[0].prompt).toEqual([{ role: 'user', content: 'a =' }]);
    // Rows with a tool call come first, since `datasets` types a column by its first rows.
    expect(rows.slice(0, 4).map(({ episode_id }) => episode_id)).toEqual([
      'a1',
      'agent',
      'agent',
      'a2',
    ]);
    expect(readFileSync(out, 'utf8')).not.toContain('SECRET');
    expect((await exported({ style: 'plain' })).report.left_out.chat_prompt).toBe(4);
  });
});

it("gives an imported turn the user's message and all of its words", async () => {
  const { report, rows } = await exported({ format: 'sft' }, { filter: { checkpoints: ['old'] } });
  expect(rows.map(({ messages }) => messages)).toEqual([
    [
      { role: 'user', content: '[1,2]' },
      { role: 'assistant', content: 'Hello.' },
    ],
    [
      { role: 'user', content: 'Rename it' },
      { role: 'assistant', content: 'Looking.\n\nRenamed.' },
    ],
  ]);
  expect(report.left_out).toEqual({ no_text: 1 });
});

// Each query costs a tenth of a second, so these limits give few pages, cut in both ways.
it.each([
  ['parquet', { episodes: 9, bytes: 400 }],
  ['kto', { episodes: 12, bytes: 14_000 }],
] as const)('gives the same %s in small pages, and counts all', async (format, limits) => {
  const whole = everything[format];
  let pages = 0;
  const form = format === 'parquet' ? format : {};
  const paged = await exported(form, { limits, onProgress: () => pages++ });
  expect([paged.rows, paged.report]).toEqual([whole.rows, whole.report]);
  expect(pages).toBeGreaterThan(format === 'parquet' ? 3 : 2);
  const { episodes, left_out } = whole.report;
  expect(Object.values(left_out).reduce((a, b) => a + b, episodes)).toBe(20);
});

describe('the file', () => {
  function existing() {
    const folder = scratchFolder();
    const out = join(folder, 'out.jsonl');
    writeFileSync(out, 'before');
    const state = () => [readdirSync(folder), readFileSync(out, 'utf8')];
    return {
      folder,
      state,
      job: { out, filter: {}, form: { format: 'kto' as const, ...DEFAULTS } },
    };
  }

  it('stays as it was when the export is stopped halfway', async () => {
    const { state, job } = existing();
    const controller = new AbortController();
    const onProgress = () => controller.abort(new Error('interrupted'));
    const limits = { episodes: 2, bytes: 1e6 };
    const running = runExport(pipeline.client, {
      ...job,
      limits,
      onProgress,
      signal: controller.signal,
    });
    await expect(running).rejects.toThrow();
    expect(state()).toEqual([['out.jsonl'], 'before']);
  });

  it('stays as it was when there is no row', async () => {
    const { state, job } = existing();
    const flags = ['--url', pipeline.url, '--format', 'dpo', '-o', job.out, '--min-margin', '9'];
    const { code, stdout } = await onpolicy('export', ...flags);
    expect([code, stdout]).toEqual([1, expect.stringContaining('small_margin')]);
    const past = await runExport(pipeline.client, { ...job, filter: { until: 1e12 } });
    expect([past.rows, past.left_out]).toEqual([0, {}]);
    expect(state()).toEqual([['out.jsonl'], 'before']);
  });

  it("joins LLaMA-Factory's list without harm to it", async () => {
    const { folder, job } = existing();
    const info = join(folder, 'dataset_info.json');
    const listed = { ...job, ...TAB, form: { ...job.form, llamaFactory: true } };
    writeFileSync(info, '{"other": ');
    await expect(runExport(pipeline.client, listed)).rejects.toThrow('is not a JSON object');

    writeFileSync(info, '{"other": {}}');
    await runExport(pipeline.client, listed);
    const columns = { prompt: 'prompt', response: 'completion', kto_tag: 'label' };
    expect(JSON.parse(readFileSync(info, 'utf8'))).toEqual({
      other: {},
      out: { file_name: 'out.jsonl', formatting: 'alpaca', columns },
    });
  });

  it('is refused where a folder is, and for a misspelt policy', async () => {
    const { folder, job } = existing();
    mkdirSync(join(folder, 'taken'));
    await expect(
      runExport(pipeline.client, { ...job, out: join(folder, 'taken') }),
    ).rejects.toThrow('it is not a file');
    await expect(
      runExport(pipeline.client, { ...job, filter: { policy: 'tabs' } }),
    ).rejects.toThrow('did you mean "tab"?');
  });
});

// These two change what the pipeline holds.
it('gives back what went through the proxy', async () => {
  const since = Date.now();
  const tools = [{ type: 'function', function: { name: 'ls' } }];
  const reply = await pipeline.post('/v1/chat/completions', {
    model: 'default',
    messages: ASK,
    tools,
  });
  const [conversation, episode] = ['conversation', 'episode'].map((name) =>
    reply.headers.get(`x-onpolicy-${name}`)!,
  );
  await eventually(async () => {
    expect(
      await pipeline.query(`SELECT id FROM signals WHERE episode_id = '${episode}'`),
    ).toHaveLength(1);
  });
  await pipeline.client.send(within(conversation!, kept(episode!)));
  await pipeline.client.settle();

  expect((await exported({}, { filter: { since } })).rows).toMatchObject([
    {
      prompt: asked,
      completion: [
        { content: 'On it.', tool_calls: [{ function: { name: 'ls', arguments: {} } }] },
      ],
      label: true,
    },
  ]);
});

it("takes each episode's newest revision, once", async () => {
  const reward = { preset: 'tab', terms: { accepted: { weight: 2 } } };
  await pipeline.client.rescore({ policy: 'tab', reward, apply: true });
  await pipeline.client.settle();
  const { rows } = await exported({ format: 'sft' }, TAB);
  expect(rows.map(({ episode_id, reward }) => `${episode_id} ${reward}`)).toEqual([
    'a1 2',
    'b1 2',
    'c1 2',
  ]);
});

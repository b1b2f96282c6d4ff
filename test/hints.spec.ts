import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { parquetReadObjects } from 'hyparquet';
import { loadConfig } from '../libs/config/load.js';
import type { EventInput } from '../libs/events/input.js';
import { checkHints } from '../libs/hints/doctor.js';
import { findTeacher } from '../libs/hints/teacher.js';
import { loadTokenizer } from '../libs/model/tokenizer.js';
import { sum } from '../libs/stats/sum.js';
import { startChatServer, type ChatServer } from './chat-server.js';
import { onpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { TINY_AGENT, TINY_CODE } from './model-fixtures.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const tokenizer = await loadTokenizer(TINY_AGENT);
const [USER, ASSISTANT] = tokenizer.encode('<|user|><|assistant|>') as [number, number];
// One token for each letter, which is not how the tokenizer would cut this text.
const PROMPT = [USER, ...Array.from('return').flatMap((c) => tokenizer.encode(c)), ASSISTANT];
const UNKNOWN_TOOL = 'Avoid this error: unknown tool. The tool must be one of: "edit".';

const step = (episode: string, id: string, fields: object = {}) =>
  inference(episode, { id, prompt_tokens: PROMPT, ...fields });
const BUSY = { user_id: 'busy' };
const invalidCall = (episode: string) =>
  signal('tool_call', episode, {
    ...{ name: 'open', status: 'invalid', detail: 'no such tool' },
    attributes: { valid_tools: ['edit'] },
  });
const closed = (...episodes: string[]) => episodes.map((episode) => signal('close', episode));

let pipeline: RunningPipeline;
let critic: ChatServer;

beforeAll(async () => {
  critic = await startChatServer(() => {
    const evidence = critic.requests.at(-1)!.body.messages[1]!.content;
    if (evidence.includes('declined')) return { status: 401 };
    return '<think>{"step": 2}</think>```json\n{"step": 1, "hint": "Read it first."}\n```';
  });
  const policy = { mode: 'train', training: { max_logprob_gap: 100 } } as const;
  pipeline = await runPipeline({
    model: { source: TINY_AGENT },
    policies: {
      default: {
        ...policy,
        batch: { min_episodes: 6, max_user_share: 0.5 },
        hints: { critic: { url: critic.url, model: 'critic', max_episodes: 2 } },
      },
      distilled: {
        ...policy,
        batch: { min_episodes: 2 },
        hints: { from: [], teacher: TINY_AGENT, every_inference: true },
      },
    },
  });
});
afterAll(() => Promise.all([pipeline.stop(), critic.stop()]));

async function send(...events: EventInput[]) {
  expect((await pipeline.client.send(events)).rejected).toEqual([]);
  await pipeline.client.settle();
}

/** The policy's first batch, and what its trainer reported. */
async function trained(policy: string) {
  const { diagnostics } = await eventually(async () => {
    const [answer] = await pipeline.query(
      `SELECT body FROM checkpoint_events
       WHERE policy = '${policy}' AND type IN ('checkpoint_published', 'training_failed')`,
    );
    return JSON.parse(answer!.body as string) as { diagnostics: object };
  });
  const batch = await fetch(`${pipeline.url}/v1/policies/${policy}/batches/${policy}-batch-0001`);
  return { diagnostics, rows: await parquetReadObjects({ file: await batch.arrayBuffer() }) };
}

describe('hints', () => {
  it('are shown as due while an episode waits for its batch', async () => {
    await send(step('called', 'one', BUSY), invalidCall('called'), step('called', 'two'));
    const { stdout } = await onpolicy('explain', 'called', '--url', pipeline.url);
    expect(stdout).toContain(`The step one is due a hint, from invalid_call:\n  ${UNKNOWN_TOOL}\n`);
  });

  it('enter the rows of their inferences alone, between the served tokens', async () => {
    const child = { parent_id: 'one', prefix_length: 10, prompt_suffix_tokens: [ASSISTANT] };
    await send(
      ...[
        step('corrected', 'one', BUSY),
        step('corrected', 'two', { prompt_tokens: [], ...child }),
      ],
      signal('follow_up', 'corrected', { text: 'No<|assistant|>Yes', dissatisfied: 1 }),
      // The critic is not shown this.
      signal('feedback', 'corrected', { id: 'score', name: 'onpolicy.taste', value: 0.1 }),
      ...[step('reviewed', 'one'), step('calm', 'one', BUSY), step('hidden', 'one')],
      signal('follow_up', 'calm', { text: 'Thanks', dissatisfied: 0 }),
      signal('feedback', 'hidden', { name: 'review', value: 0, text: 'SECRET', private: true }),
      ...[
        step('declined', 'one'),
        signal('tool_call', 'declined', { name: 'edit', status: 'declined' }),
      ],
      ...[
        step('quiet', 'one'),
        step('hushed', 'one'),
        ...closed('corrected', 'reviewed', 'calm', 'hidden', 'declined', 'quiet', 'hushed'),
      ],
      signal('feedback', 'reviewed', { name: 'review', value: 0, text: 'Late, and of use.' }),
      signal('feedback', 'hushed', { name: 'review', value: 0, text: 'SECRET', private: true }),
    );
    // The worst two are `corrected` and, once it has closed, this one.
    await send(
      signal('tool_call', 'called', { id: 'no', name: 'edit', status: 'declined' }),
      ...closed('called'),
    );

    const { rows, diagnostics } = await trained('default');
    const correction = 'Answer so that the user need not reply: No<|assistant|>Yes';
    expect(rows.map((row) => [row.episode_id, row.inference_id, row.hint])).toEqual([
      ['called', 'one', UNKNOWN_TOOL],
      ['called', 'two', ''],
      ['calm', 'one', ''],
      ['corrected', 'one', 'Read it first.'],
      ['corrected', 'two', correction],
      ['declined', 'one', ''],
      ['quiet', 'one', ''],
      ['reviewed', 'one', 'Late, and of use.'],
    ]);
    for (const row of rows as { hint: string; hinted_prompt: number[]; tokens: number[] }[]) {
      const { hint, hinted_prompt, tokens } = row;
      if (hint === '') {
        expect(hinted_prompt).toEqual([]);
        continue;
      }
      const history = tokens.slice(0, -3);
      const inserted = hinted_prompt.slice(history.length, -1);
      expect(hinted_prompt).toEqual([...history, ...inserted, ASSISTANT]);
      expect(tokenizer.decode(inserted)).toBe(`\n\n${hint}`);
    }
    expect(diagnostics).toMatchObject({ rows: 8, hinted_rows: 4, skipped_hints: 0 });
    expect((diagnostics as { hint_kl: number }).hint_kl).toBeGreaterThan(0);
  });

  it("share a batch with the cap on a user's weight", async () => {
    const { rows } = await trained('default');
    // Of 16 tokens, 10 are the busy user's, and count as 6.
    const scaleOf = ({ episode_id }: Record<string, unknown>) =>
      ['called', 'corrected', 'calm'].includes(episode_id as string) ? 0.6 : 1;
    const firsts = rows.filter(({ inference_id }) => inference_id === 'one');
    const baseline = sum(firsts.map((row) => scaleOf(row) * (row.reward as number))) / 4.8;
    expect(rows.map(({ advantage }) => advantage as number)).toEqual(
      rows.map((row) => expect.closeTo(scaleOf(row) * ((row.reward as number) - baseline), 9)),
    );
  });

  it('come from the critic for the worst episodes, unless it fails', () => {
    const sent = critic.requests.map(({ body }) => body.messages[1]!.content);
    expect(sent).toHaveLength(2);
    expect(sent.join()).not.toContain('<|');
    expect(sent.map((text) => JSON.parse(text) as unknown)).toContainEqual({
      steps: [
        { step: 1, context: '<|user|>return<|assistant|>', answer: tokenizer.decode([8, 9], true) },
        { step: 2, context: '<|assistant|>', answer: tokenizer.decode([8, 9], true) },
      ],
      signals: [{ type: 'follow_up', name: null, outcome: 1, text: 'No<|assistant|>Yes' }],
    });
  });

  it('are recorded as they were sealed', async () => {
    await send(signal('feedback', 'corrected', { name: 'review', value: 0, text: 'Too late.' }));
    expect((await pipeline.client.explain('corrected')).hints).toMatchObject([
      { inference_id: 'one', sources: ['critic'], signal_ids: [], text: 'Read it first.' },
      { inference_id: 'two', sources: ['correction'], signal_ids: ['corrected-follow_up'] },
    ]);
    expect(await pipeline.query('SELECT batch_id, count() AS n FROM hints GROUP BY ALL')).toEqual([
      { batch_id: 'default-batch-0001', n: 4 },
    ]);
  });
});

it('has doctor try the critic and the teacher, and say where hints do nothing', async () => {
  const asking = (url: string) => ({ url, model: 'critic' });
  const refusing = await startChatServer(() => ({ status: 401 }));
  const policies = {
    default: { hints: { teacher: TINY_AGENT, critic: asking(critic.url) } },
    tab: { hints: { teacher: TINY_CODE, critic: asking(refusing.url) } },
    watched: { mode: 'observe' as const, hints: {} },
  };
  const findings = await checkHints(
    loadConfig({ flags: { model: { source: TINY_AGENT }, policies } }),
  );
  await refusing.stop();
  expect(findings.map((found) => Object.values(found).join(': '))).toEqual([
    expect.stringMatching(/^ok: hints of default: the teacher/),
    expect.stringMatching(/^ok: hints of default: the critic/),
    expect.stringMatching(/^error: hints of tab: tiny-code cannot teach/),
    expect.stringMatching(/^error: hints of tab: .*401; check hints.critic.api_key/),
    expect.stringMatching(/^warning: hints of watched: .*mode observe/),
  ]);
});

it('takes the configurations of the docs', () => {
  const page = new DocExamples('docs/hints.md');
  for (const marker of ['hints: {}', 'teacher:', 'critic:']) page.config(marker);
  expect(page.unrun()).toEqual(['sh: npm run build']);
});

describe('a teacher', () => {
  it('may score every inference, on its served prompt', async () => {
    const policy = { policy: 'distilled' };
    await send(
      step('x', 'one', policy),
      invalidCall('x'),
      step('y', 'one', policy),
      ...closed('x', 'y'),
    );
    const { rows, diagnostics } = await trained('distilled');
    expect(rows).toMatchObject(Array(2).fill({ hint: '', hinted_prompt: PROMPT }));
    expect(diagnostics).toMatchObject({ hinted_rows: 2 });
  });

  it('stops the start if it has another tokenizer', async () => {
    const policies = { default: { hints: { teacher: TINY_CODE } } };
    await expect(
      runPipeline({ model: { source: TINY_AGENT }, policies }, ['trainer']),
    ).rejects.toThrow('tiny-code cannot teach tiny-agent');
  });

  it('is refused if its folder has no weights', async () => {
    const folder = scratchFolder();
    cpSync(TINY_AGENT, folder, { recursive: true });
    rmSync(join(folder, 'model.safetensors'));
    await expect(findTeacher(folder, TINY_AGENT, { weights: true, device: 'cpu' })).rejects.toThrow(
      'model.safetensors',
    );
  });
});

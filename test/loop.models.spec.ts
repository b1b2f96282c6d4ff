import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import type { ConfigInput } from '../libs/config/config.js';
import { SERVICE_NAMES, type ServiceName } from '../services/runtime/service-names.js';
import { completion, signal } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const EPISODES = 128;
const REQUEST = {
  model: 'tab',
  prompt: 'function add(a, b) {\n  return',
  max_tokens: 1,
  temperature: 1,
};

let pipeline: RunningPipeline;
let rounds: number;
beforeEach(() => void (rounds = 0));
afterEach(() => pipeline.stop());

async function start(policy: object = {}, more: ConfigInput = {}, services?: ServiceName[]) {
  const tab = { window: '1h', batch: { min_episodes: EPISODES }, canary: { ramp: [] }, ...policy };
  pipeline = await runPipeline(
    { model: { source: TINY_CODE }, policies: { tab }, ...more },
    services,
  );
}

async function ask(request: object, headers: Record<string, string> = {}) {
  const response = await pipeline.post('/v1/completions', { ...REQUEST, ...request }, headers);
  expect(response.status).toBe(200);
  const { choices } = (await response.json()) as { choices: [Record<string, never>] };
  const header = (name: string) => response.headers.get(`x-onpolicy-${name}`)!;
  return { choice: choices[0], episode: header('episode'), checkpoint: header('checkpoint') };
}

/** Users who want silence: they reject whatever they are shown. Returns the share shown. */
async function rejectEverything(): Promise<number> {
  // A batch is ordered by its ids, so with these and the seeds a run repeats.
  const round = rounds++;
  const answers = await Promise.all(
    Array.from({ length: EPISODES }, (_, seed) =>
      ask({ seed }, { 'x-onpolicy-episode': `${round}-${seed}` }),
    ),
  );
  const shown = ({ choice }: (typeof answers)[number]) => choice.text !== '';
  await pipeline.client.send(
    answers.flatMap((answer) => [
      signal('suggestion', answer.episode, { outcome: shown(answer) ? 'rejected' : 'not_shown' }),
      signal('close', answer.episode),
    ]),
  );
  return answers.filter(shown).length / EPISODES;
}

/** From the table, since the view would hide a second answer. `gate` stands for all of its checks. */
const lifecycle = (count: number) =>
  eventually(async () => {
    const events = await pipeline.query(
      `SELECT * FROM raw_checkpoint_events FINAL
       WHERE JSONExtractString(body, 'check') IN ('', 'gate') ORDER BY log_offset`,
    );
    expect(events).toHaveLength(count);
    return events;
  });

async function sealWithoutTrainer() {
  await start(
    {},
    {},
    SERVICE_NAMES.filter((name) => name !== 'trainer'),
  );
  await rejectEverything();
  const [sealed] = await lifecycle(1);
  await pipeline.stop();
  return JSON.parse(sealed!.body as string) as { uri: string };
}

describe('the loop', () => {
  it('serves what it learned, with no restart and after one', async () => {
    await start({ gate: { max_kl: 10 } });
    const before = await rejectEverything();
    const events = await lifecycle(4);
    expect(events).toMatchObject([
      { type: 'batch_sealed', policy: 'tab', batch_id: 'tab-batch-0001' },
      { type: 'checkpoint_published', checkpoint: 'tab-0001' },
      { type: 'checkpoint_evaluated', checkpoint: 'tab-0001' },
      { type: 'checkpoint_promoted', checkpoint: 'tab-0001', reason: expect.stringMatching(/KL/) },
    ]);
    const { diagnostics } = JSON.parse(events[1]!.body as string) as Record<string, never>;
    expect(diagnostics).toMatchObject({ rows: EPISODES, logprob_gap: expect.closeTo(0, 4) });
    expect(await pipeline.query('SELECT status, episodes FROM ledger')).toEqual([
      { status: 'trained', episodes: EPISODES },
    ]);

    const { data } = pipeline;
    const probe = { temperature: 5, logprobs: 0, seed: 1 };
    const served = await ask(probe);
    expect(served.checkpoint).toBe('tab-0001');
    await pipeline.stop();
    await start({ mode: 'observe' }, { data });
    const again = await ask(probe);
    expect([again.checkpoint, again.choice]).toEqual([served.checkpoint, served.choice]);
    expect(await rejectEverything()).toBeLessThan(before / 2);

    await pipeline.stop();
    const source = scratchFolder();
    cpSync(TINY_CODE, source, { recursive: true });
    writeFileSync(
      join(source, 'config.json'),
      `${readFileSync(join(source, 'config.json'), 'utf8')} `,
    );
    await start({}, { data, model: { source } });
    expect((await ask({})).checkpoint).toBe('base');
  });

  it('keeps an episode on the checkpoint that it began on', async () => {
    await start({ gate: { max_kl: 10 } });
    const headers = { 'x-onpolicy-episode': 'long' };
    await ask({}, headers);
    // An open episode would hold the batch up. The proxy does not know that it has closed.
    await pipeline.client.send([signal('close', 'long')]);
    await rejectEverything();
    await lifecycle(4);
    expect((await ask({}, headers)).checkpoint).toBe('base');
    expect((await ask({})).checkpoint).toBe('tab-0001');
  });

  it('rejects a candidate past the KL bound, and goes on serving its parent', async () => {
    await start({ gate: { max_kl: 1e-9 } });
    await rejectEverything();
    expect((await lifecycle(4))[3]).toMatchObject({
      type: 'checkpoint_rejected',
      reason: expect.stringContaining('past the bound'),
    });
    expect((await ask({})).checkpoint).toBe('base');
  });

  it('leaves out, by name, what the model cannot take', async () => {
    await start();
    await pipeline.client.send([
      ...completion('foreign', 'accepted', { prompt_tokens: [2048] }),
      ...completion('long', 'accepted', { prompt_tokens: Array<number>(255).fill(1) }),
      ...completion('longest', 'accepted', { prompt_tokens: Array<number>(254).fill(2047) }),
    ]);
    const rows = await pipeline.query('SELECT excluded_reason FROM episodes ORDER BY episode_id');
    expect(rows.map((row) => row.excluded_reason)).toEqual(['unknown_token', 'too_long', null]);
  });

  it('trains on a batch that was sealed before a restart', async () => {
    await sealWithoutTrainer();
    await start({}, { data: pipeline.data });
    expect((await lifecycle(4))[1]).toMatchObject({
      batch_id: 'tab-batch-0001',
      checkpoint: 'tab-0001',
    });
  });

  it('gives up a batch that has timed out', async () => {
    // No machine finishes this many steps in a millisecond.
    await start({ trainer_timeout: '1ms', training: { steps_per_batch: EPISODES } });
    await rejectEverything();
    await lifecycle(2);
    await rejectEverything();
    expect((await lifecycle(4)).map(({ type }) => type)).toEqual([
      ...['batch_sealed', 'training_failed', 'batch_sealed', 'training_failed'],
    ]);
  });

  it('says why a batch could not be trained, and takes the next', async () => {
    const { uri } = await sealWithoutTrainer();
    writeFileSync(join(pipeline.data, 'artifacts', uri), 'damaged');
    await start({ gate: { max_kl: 10 } }, { data: pipeline.data });
    expect((await lifecycle(2))[1]).toMatchObject({
      type: 'training_failed',
      reason: expect.stringContaining('damaged'),
    });
    await rejectEverything();
    expect((await lifecycle(6))[5]).toMatchObject({ checkpoint: 'tab-0002' });
  });
});

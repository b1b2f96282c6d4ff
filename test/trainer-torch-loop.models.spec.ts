import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, jest } from '@jest/globals';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { openModel } from '../libs/model/model.js';
import { readCheckpoint } from '../libs/training/checkpoint.js';
import { completion, signal } from './events.js';
import { TINY_CODE } from './model-fixtures.js';
import { outsideTrainer } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { startTorch } from './trainer-torch.js';

const EPISODES = 128;

let pipeline: RunningPipeline;
let log: LmdbLog;
const trainers: Awaited<ReturnType<typeof startTorch>>[] = [];

beforeAll(async () => {
  const external = { trainer: 'external', reward: 'tab', window: '1h' } as const;
  const opening = jest.spyOn(LmdbLog, 'open');
  pipeline = await runPipeline({
    model: { source: TINY_CODE },
    policies: {
      tab: {
        ...external,
        batch: { min_episodes: EPISODES },
        gate: { max_kl: 10 },
        canary: { ramp: [] },
      },
      mismatched: { ...external, batch: { min_episodes: 2 } },
      diverging: {
        ...external,
        batch: { min_episodes: 2 },
        training: { learning_rate: 1e30, max_logprob_gap: 100 },
      },
    },
  });
  log = await (opening.mock.results[0]!.value as Promise<LmdbLog>);
});

afterAll(async () => {
  await Promise.all(trainers.map(({ end }) => end('SIGTERM')));
  await pipeline.stop();
});

async function follow(processes: number, ...flags: string[]) {
  const args = ['follow', '--url', pipeline.url, '--model', TINY_CODE, ...flags];
  trainers.push(await startTorch(processes, ...args));
  return trainers.at(-1)!;
}

const why = { policy: 'tab', checkpoint: null, reason: 'a drill', examples: [] };
const halt = () => log.append([toMessage({ type: 'training_halted', ...why })]);
const resume = () => pipeline.client.operate('tab', { action: 'resume', reason: 'over' });

/** Users who want silence: they reject whatever they are shown. Gives the share shown. */
async function rejectEverything(checkpoint: string): Promise<number> {
  const ask = async (seed: number) => {
    const episode = `${checkpoint}-${seed}`;
    const prompt = 'function add(a, b) {\n  return';
    const request = { model: 'tab', prompt, max_tokens: 1, temperature: 1, seed };
    const reply = await pipeline.post('/v1/completions', request, {
      'x-onpolicy-episode': episode,
    });
    expect(reply.headers.get('x-onpolicy-checkpoint')).toBe(checkpoint);
    const { choices } = (await reply.json()) as { choices: [{ text: string }] };
    return { episode, isShown: choices[0].text !== '' };
  };
  const answers = await Promise.all(Array.from({ length: EPISODES }, (_, seed) => ask(seed)));
  await pipeline.client.send(
    answers.flatMap(({ episode, isShown }) => [
      signal('suggestion', episode, { outcome: isShown ? 'rejected' : 'not_shown' }),
      signal('close', episode),
    ]),
  );
  return answers.filter(({ isShown }) => isShown).length / EPISODES;
}

it('has the PyTorch trainer answer each batch once, across halts and a kill, and serves what it learned', async () => {
  const tab = outsideTrainer(pipeline.url, 'tab');
  const promotion = async (nth: number) => {
    await tab.event('checkpoint_promoted', nth);
    // This route has the gateway read the log to its end.
    await (await fetch(`${tab.route}/split`)).arrayBuffer();
  };
  const first = await follow(1, '--policy=tab');
  // It is held still, so that the halt comes before its answer.
  const held = first.logs('training on tab-batch-0001').then(() => first.signal('SIGSTOP'));
  const before = await rejectEverything('base');
  await held;
  await halt();
  first.signal('SIGCONT');
  await first.logs('tab-batch-0001 took no answer: the training of tab is halted');
  await resume();
  await first.logs('published tab-0001');
  await promotion(1);
  const killed = first.logs('training on tab-batch-0002').then(() => first.end('SIGKILL'));
  await rejectEverything('tab-0001');
  await killed;

  await halt();
  const failures = { mismatched: 'past max_logprob_gap (0.25)', diverging: 'training diverged' };
  for (const policy of Object.keys(failures)) {
    // These logprobs are made up, as from a server that holds another model.
    const episodes = ['accepted', 'rejected'].map((how) =>
      completion(policy + how, how, { policy }),
    );
    await pipeline.client.send(episodes.flat());
  }
  const second = await follow(2, '--dtype=bfloat16');
  for (const [policy, cause] of Object.entries(failures)) {
    await second.logs(`${policy}-batch-0001 failed`);
    const { reason } = await outsideTrainer(pipeline.url, policy).event('training_failed');
    expect(reason).toContain(cause);
    const stored = readdirSync(join(pipeline.data, 'artifacts', policy));
    expect(stored).toEqual([expect.stringMatching(/\.parquet$/)]);
  }
  expect(second.output.stderr).not.toContain('training on tab');

  await resume();
  await second.logs('published tab-0002');
  await promotion(2);
  const events = await tab.events();
  expect(events.filter(({ type }) => type === 'checkpoint_published')).toMatchObject([
    { parent: 'base', diagnostics: { rows: EPISODES, logprob_gap: expect.closeTo(0, 4) } },
    { parent: 'tab-0001', diagnostics: { rows: EPISODES, logprob_gap: expect.closeTo(0, 1) } },
  ]);
  const { uri } = await tab.event('checkpoint_published', 2);
  const folder = join(pipeline.data, 'artifacts', uri);
  expect((await readCheckpoint(folder, await openModel(TINY_CODE))).optimizer.step).toBe(16);
  expect(JSON.parse(readFileSync(join(folder, 'adapter_config.json'), 'utf8'))).toMatchObject({
    base_model_name_or_path: 'tiny-code',
  });
  expect(await rejectEverything('tab-0002')).toBeLessThan(before / 2);
});

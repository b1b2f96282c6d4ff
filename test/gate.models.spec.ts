import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import type { CheckpointEvaluated } from '../libs/records/types.js';
import { DocExamples } from './doc-examples.js';
import { signal } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { outsideTrainer } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const model = { source: TINY_CODE };

/** Simulated users who reject whatever they are shown, and so teach the model silence. */
async function reject(pipeline: RunningPipeline, from: number, count: number) {
  const episodes = Array.from({ length: count }, async (_, at) => {
    const episode = `e${from + at}`;
    const sampling = { max_tokens: 1, temperature: 1.2, seed: from + at };
    const response = await pipeline.post(
      '/v1/completions',
      { model: 'tab', prompt: 'function add(a, b) {\n  return', ...sampling },
      { 'x-onpolicy-episode': episode },
    );
    const { choices } = (await response.json()) as { choices: [{ text: string }] };
    const outcome = choices[0].text === '' ? 'not_shown' : 'rejected';
    return [signal('suggestion', episode, { outcome }), signal('close', episode)];
  });
  await pipeline.client.send((await Promise.all(episodes)).flat());
  await pipeline.client.settle();
}

it('judges a trained checkpoint on a suite and on held-out episodes, and records no usage', async () => {
  const gate = {
    max_kl: 10,
    held_out: 96,
    off_policy: { min_ess: 20 },
    suites: { js: { file: packagePath('examples/suites/completions.jsonl') } },
  };
  const training = { learning_rate: 1e-3, steps_per_batch: 2 };
  const tab = { mode: 'train', window: '1h', batch: { min_episodes: 64 }, training, gate } as const;
  const pipeline = await runPipeline({ model, sandbox: { isolation: 'none' }, policies: { tab } });
  try {
    await reject(pipeline, 0, 64);
    await reject(pipeline, 64, 96);
    const checks = await eventually(async () => {
      const events = await outsideTrainer(pipeline.url, 'tab').events();
      const found = events.filter((event): event is CheckpointEvaluated => 'check' in event);
      expect(found.at(-1)?.check).toBe('gate');
      return found;
    });
    expect(checks).toMatchObject([
      { check: 'kl', verdict: 'pass' },
      { check: 'probe', verdict: 'pass' },
      { check: 'suite:js', measurements: { tasks: 24, errors: 0, incumbent_errors: 0 } },
      { check: 'off_policy', verdict: 'pass', measurements: { episodes: 96 } },
      { check: 'gate', verdict: 'pass' },
    ]);
    expect(checks[2]!.measurements.incumbent_passed).toBeGreaterThan(0);
    expect(checks[3]!.measurements.low).toBeGreaterThan(0);
    expect(await pipeline.query('SELECT status, episodes FROM ledger ORDER BY status')).toEqual([
      { status: 'ready', episodes: 96 },
      { status: 'trained', episodes: 64 },
    ]);
  } finally {
    await pipeline.stop();
  }
});

it('does not start on a suite that is not valid', async () => {
  const file = join(scratchFolder(), 'suite.jsonl');
  writeFileSync(file, '\n{"prompt":"p"}\n');
  const policies = { tab: { gate: { suites: { s: file } } } };
  await expect(runPipeline({ model, policies }, ['evaluator'])).rejects.toThrow(
    `${file}:2: needs a grader`,
  );
});

it('takes the settings in its page', () => {
  const page = new DocExamples('docs/gate.md');
  expect(page.config('held_out').policies.get('tab')!.gate.suites).toMatchObject({
    basics: { file: join(page.folder, 'suites/basics.jsonl'), margin: 0.05 },
  });
  expect(page.config('runner:').sandbox.runner).toContain('--network=none');
});

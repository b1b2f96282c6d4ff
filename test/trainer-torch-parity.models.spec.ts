import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { writeAdapter, type Adapter } from '../libs/model/adapter.js';
import { obtainModel } from '../libs/model/hub.js';
import { openModel, type Model } from '../libs/model/model.js';
import { seededRandom } from '../libs/model/random.js';
import { mapValues, type Tensors } from '../libs/model/tensor.js';
import { toExample } from '../libs/training/batch.js';
import { readCheckpoint, writeCheckpoint } from '../libs/training/checkpoint.js';
import type { TrainingJob } from '../libs/training/job.js';
import { policyLoss } from '../libs/training/loss.js';
import { logprobsOf } from '../libs/training/measure.js';
import { Policy } from '../libs/training/policy.js';
import { trainingSettings } from '../libs/training/settings.js';
import { trainInWorker } from '../libs/training/train-in-worker.js';
import {
  batchRow,
  randomAdapter,
  randomModel,
  randomTensor,
  TINY_CODE,
  writeBatch,
} from './model-fixtures.js';
import { scratchFolder } from './scratch.js';
import { startTorch } from './trainer-torch.js';

type Job = Omit<TrainingJob, 'outDir' | 'progressDir'> & { parentDir: string };
type Result = { report: Record<string, unknown>; outDir: string };

const settings = trainingSettings.parse({
  ...{ learning_rate: 1e-3, weight_decay: 0.1, max_gradient_norm: 0.5, max_ratio: 2 },
  ...{ kl_weight: 0.1, max_logprob_gap: 1, steps_per_batch: 2, measured_rows: 3, hint_weight: 0.3 },
});

/**
 * Rows of unlike lengths and temperatures, served near enough to the parent that some tokens are
 * clipped and some capped. One is unusable, and one has a prompt between its generated tokens. Three
 * have a hint, of which the teacher cannot read one.
 */
async function jobOf(model: Model, adapter: Adapter, parentDir: string): Promise<Job> {
  const random = seededRandom('parity');
  const draw = (length: number) => Array.from({ length }, () => 20 + Math.floor(random() * 900));
  const rows = [0.7, 1, 1.3, 0.7, 1].map((temperature, at) =>
    batchRow(draw(4 + 3 * at), draw(6 - at), {
      temperature,
      advantage: [0.8, -0.5, -0.3, 0.4, 1][at],
      checkpoint: at === 3 ? 'base' : 'parent',
    }),
  );
  rows[0]!.loss_mask[6] = 0;
  rows[0]!.hinted_prompt = rows[0]!.tokens.slice(0, 4).toSpliced(3, 0, ...draw(5));
  rows[3]!.hinted_prompt = draw(15);
  rows[4]!.hinted_prompt = [2 ** 20];

  const policy = new Policy(model, policyLoss(settings));
  const exact = await logprobsOf(policy, adapter, rows.map(toExample), settings);
  let token = 0;
  for (const [at, row] of rows.entries()) {
    const offset = () => [0, 0.1, -0.4, 0.4, -1][token++ % 5]!;
    row.logprobs = row.loss_mask.map((bit) => bit && Math.min(0, exact[at]!.shift()! + offset()));
  }
  rows.splice(1, 0, batchRow([1], [model.config.vocabularySize]));
  const batchPath = await writeBatch(rows);
  return { modelDir: model.dir, parent: 'parent', parentDir, batchPath, settings };
}

async function builtIn(job: Job): Promise<Result> {
  const outDir = scratchFolder();
  const whole = { ...job, outDir, progressDir: scratchFolder() };
  const { resumed_steps, training_seconds, ...report } = await trainInWorker(
    whole,
    new AbortController().signal,
  );
  return { report, outDir };
}

async function torch(job: Job, processes: number, ...flags: string[]): Promise<Result> {
  const [outDir, file] = [join(scratchFolder(), 'out'), join(scratchFolder(), 'settings.json')];
  writeFileSync(file, JSON.stringify(job.settings));
  const { ended } = await startTorch(
    processes,
    ...['train', '--model', job.modelDir, '--batch', job.batchPath, '--settings', file],
    ...['--parent', job.parent, '--parent-folder', job.parentDir, '--out', outDir, ...flags],
  );
  const { code, stdout, stderr } = await ended;
  expect([code, stderr]).toEqual([0, expect.stringContaining(`processes: ${processes}`)]);
  const { processes: _, ...report } = JSON.parse(/^\{.*/m.exec(stdout)![0]) as Result['report'];
  return { report, outDir };
}

/** ‖actual − expected‖ / ‖expected − from‖, over all the tensors. */
function relativeGap(actual: Tensors, expected: Tensors, from: Tensors): number {
  let [gap, length] = [0, 0];
  for (const [name, { data }] of Object.entries(expected)) {
    for (const [at, value] of data.entries()) {
      gap += (actual[name]!.data[at]! - value) ** 2;
      length += (value - from[name]!.data[at]!) ** 2;
    }
  }
  return Math.sqrt(gap / length);
}

/** The built-in trainer's reader takes both, so it could continue from either. */
async function expectSame(model: Model, job: Job, actual: Result, expected: Result) {
  const parent = await readCheckpoint(job.parentDir, model);
  const ours = await readCheckpoint(actual.outDir, model);
  const theirs = await readCheckpoint(expected.outDir, model);
  expect(ours.optimizer.step).toBe(theirs.optimizer.step);
  expect(ours.adapter).toMatchObject({ rank: parent.adapter.rank, alpha: parent.adapter.alpha });

  const { device, ...numbers } = expected.report;
  expect(Object.keys(actual.report).sort()).toEqual(Object.keys(expected.report).sort());
  const gaps = {
    update: relativeGap(ours.adapter.matrices, theirs.adapter.matrices, parent.adapter.matrices),
    first: relativeGap(ours.optimizer.first, theirs.optimizer.first, parent.optimizer.first),
    second: relativeGap(ours.optimizer.second, theirs.optimizer.second, parent.optimizer.second),
    ...mapValues(numbers, (value, name) =>
      Math.abs(Number(actual.report[name]) / Number(value) - 1),
    ),
  };
  expect(Object.entries(gaps).filter(([, gap]) => !(gap < 1e-3))).toEqual([]);
}

describe('the PyTorch trainer', () => {
  it("makes the built-in trainer's update and report on a pretrained model", async () => {
    const model = await openModel(await obtainModel('HuggingFaceTB/SmolLM2-135M-Instruct'));
    const [adapter, parentDir] = [randomAdapter(model, 'parent', 0.02), scratchFolder()];
    const first = mapValues(adapter.matrices, ({ shape }, name) => randomTensor(shape, name, 1e-4));
    const second = mapValues(first, ({ data, shape }) => ({
      data: data.map((value) => value ** 2 / 10 + 1e-10),
      shape,
    }));
    await writeCheckpoint(parentDir, { adapter, optimizer: { step: 5, first, second } }, model);
    const job = await jobOf(model, adapter, parentDir);

    const expected = await builtIn(job);
    expect(expected.report).toMatchObject({ rows: 5, skipped_rows: 1, tokens: 19, steps: 2 });
    expect(expected.report).toMatchObject({ hinted_rows: 2, skipped_hints: 1 });
    await expectSame(model, job, await torch(job, 1), expected);
  });

  it('makes it too in two processes that save memory, from no optimiser state and with a teacher', async () => {
    const model = await openModel(TINY_CODE);
    const [adapter, parentDir] = [randomAdapter(model, 'parent', 0.05), scratchFolder()];
    await writeAdapter(parentDir, adapter, model);
    // The last step has one row, so one process has none.
    const uneven = { ...settings, steps_per_batch: 3 };
    const shape = {
      hidden_size: 24,
      num_hidden_layers: 3,
      vocab_size: model.config.vocabularySize + 8,
    };
    const { dir: teacherDir } = await randomModel(shape);
    const job = { ...(await jobOf(model, adapter, parentDir)), settings: uneven, teacherDir };
    const two = await torch(
      job,
      2,
      '--gradient-checkpointing',
      '--micro-batch-tokens=1',
      `--teacher=${teacherDir}`,
    );
    await expectSame(model, job, two, await builtIn(job));
  });
});

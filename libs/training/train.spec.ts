import { readdir, readFile, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import {
  batchRow,
  largestGap,
  randomAdapter,
  randomModel,
  writeBatch,
} from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { writeAdapter, type Adapter } from '../model/adapter.js';
import { readBatch, toExample, type BatchRow } from './batch.js';
import { initialCheckpoint, readCheckpoint } from './checkpoint.js';
import type { TrainingJob } from './job.js';
import { policyLoss } from './loss.js';
import { measureDrift } from './measure.js';
import { rowBytes } from './micro-batches.js';
import { Policy } from './policy.js';
import { SavedProgress } from './saved-progress.js';
import { trainingSettings } from './settings.js';
import { trainInWorker } from './train-in-worker.js';
import { train } from './train.js';
import { reportOf, startFrom, update } from './update.js';

const model = await randomModel({ max_position_embeddings: 16 });
const settings = trainingSettings.parse({ steps_per_batch: 4 });
const policy = new Policy(model, policyLoss(settings));
const base = initialCheckpoint(model, settings);

async function logprobOf(prompt: number[], token: number, adapter: Adapter, temperature = 0.7) {
  const example = toExample(batchRow(prompt, [token], { temperature }));
  return (await policy.distributions([example], adapter))[0]![token]!;
}

// After each prompt, token 5 did well and token 6 did badly.
const prompts = Array.from({ length: 8 }, (_, at) => [at, 2, 3, 4].slice(0, 1 + (at % 4)));
const rows: BatchRow[] = [];
for (const token of [5, 6]) {
  for (const prompt of prompts) {
    const served = [await logprobOf(prompt, token, base.adapter)];
    const advantage = token === 5 ? 1 : -1;
    rows.push(batchRow(prompt, [token], { served, temperature: 0.7, advantage }));
  }
}
const unusable = [batchRow([1], [23]), batchRow(Array(16).fill(1), [1]), batchRow([1, 2], [])];
const batchPath = await writeBatch([...unusable, ...rows]);

function job(changes: Partial<TrainingJob> = {}): TrainingJob {
  const from = { modelDir: model.dir, parent: 'base', parentDir: null };
  return {
    ...from,
    batchPath,
    outDir: scratchFolder(),
    progressDir: scratchFolder(),
    settings,
    ...changes,
  };
}

const first = job();
const report = await trainInWorker(first, new AbortController().signal);
const trained = await readCheckpoint(first.outDir, model);
const valuesOf = ({ matrices }: Adapter) =>
  Object.values(matrices).flatMap(({ data }) => [...data]);

describe('training', () => {
  it('raises the logprob of advantaged tokens and lowers that of the others', async () => {
    for (const prompt of prompts) {
      const change = async (token: number) =>
        (await logprobOf(prompt, token, trained.adapter)) -
        (await logprobOf(prompt, token, base.adapter));
      expect(await change(5)).toBeGreaterThan(0);
      expect(await change(6)).toBeLessThan(0);
    }
  });

  it('reports what it used and what it skipped', () => {
    expect(report).toMatchObject({
      device: 'cpu',
      rows: 16,
      skipped_rows: 3,
      tokens: 16,
      steps: 4,
    });
    expect(report.logprob_gap).toBeLessThan(1e-5);
    expect(report.kl).toBeGreaterThan(0);
  });

  it('reports the loss, clipping and sample size worked out by hand', async () => {
    // Ratios of 1 and 2, both with advantage 1: the second is clipped at 1.2.
    const example = toExample(rows[0]!);
    const stale = { ...example, servedLogprobs: [example.servedLogprobs[0]! - Math.LN2] };
    const once = { ...settings, steps_per_batch: 1 };
    expect(reportOf(await update(policy, startFrom(base), [example, stale], once))).toEqual({
      tokens: 2,
      steps: 1,
      loss: expect.closeTo(-1.1, 4),
      clipped_share: 0.5,
      effective_sample_size: expect.closeTo(9 / 5, 4),
    });
  });

  it('makes the same update however the rows are split into micro-batches', async () => {
    const split = { ...settings, memory_mb: 0.01 };
    const { checkpoint } = await update(policy, startFrom(base), rows.map(toExample), split);
    expect(largestGap(valuesOf(checkpoint.adapter), valuesOf(trained.adapter))).toBeLessThan(1e-4);
  });

  it('writes the same bytes for the same seed, and others for another', async () => {
    const bytes = async (one: TrainingJob) => {
      await train(one);
      return readFile(join(one.outDir, 'adapter_model.safetensors'), 'base64');
    };
    const seeded = await bytes(job());
    expect(await bytes(job())).toBe(seeded);
    expect(await bytes(job({ settings: { ...settings, seed: 1 } }))).not.toBe(seeded);
  });

  it("continues from its parent's folder as if it had never stopped", async () => {
    const second = job({ parent: 'first', parentDir: first.outDir });
    expect((await train(second)).logprob_gap).toBeNull();

    let unbroken = base;
    for (let batch = 0; batch < 2; batch++) {
      unbroken = (await update(policy, startFrom(unbroken), rows.map(toExample), settings))
        .checkpoint;
    }
    const resumed = await readCheckpoint(second.outDir, model);
    expect(resumed.optimizer.step).toBe(8);
    expect(largestGap(valuesOf(resumed.adapter), valuesOf(unbroken.adapter))).toBeLessThan(1e-6);
  });

  it('takes up an attempt after its last finished step, and ends with the same bytes', async () => {
    const second = job();
    const cutOff = update(policy, startFrom(base), rows.map(toExample), settings, async (step) => {
      await new SavedProgress(second).write(step);
      if (step.steps === 3) throw new Error('killed');
    });
    await expect(cutOff).rejects.toThrow('killed');

    expect(await train(second)).toEqual({
      ...report,
      resumed_steps: 3,
      training_seconds: expect.any(Number),
    });
    for (const file of await readdir(first.outDir)) {
      const bytes = ({ outDir }: TrainingJob) => readFile(join(outDir, file), 'base64');
      expect(await bytes(second)).toBe(await bytes(first));
    }
  });

  it("ignores another job's progress, and a damaged file", async () => {
    const other = job({ progressDir: first.progressDir, settings: { ...settings, seed: 1 } });
    expect((await train(other)).resumed_steps).toBe(0);
    await truncate(join(other.progressDir, 'last-step'), 1000);
    expect((await train(other)).resumed_steps).toBe(0);
  });

  it('draws an adapter back towards the base model by its KL anchor', async () => {
    const parentDir = scratchFolder();
    const adapter = randomAdapter(model, 'far', 0.1);
    await writeAdapter(parentDir, adapter, model);
    const idle = await writeBatch(rows.map((row) => ({ ...row, advantage: 0 })));
    const distanceAfter = async (kl_weight: number) => {
      const anchored = { ...settings, kl_weight };
      const one = job({ parent: 'far', parentDir, batchPath: idle, settings: anchored });
      await train(one);
      const child = (await readCheckpoint(one.outDir, model)).adapter;
      const adapters = { parent: base.adapter, child };
      return (await measureDrift(policy, adapters, rows.map(toExample), settings)).kl;
    };
    expect(await distanceAfter(0.1)).toBeLessThan(0.9 * (await distanceAfter(0)));
  });

  it.each([
    { cause: 'before applying the temperature', adapted: true, temperature: 1, offset: 0 },
    { cause: 'without the adapter', adapted: false, temperature: 0.3, offset: 0 },
    { cause: 'by 0.500 a token.*same weights', adapted: true, temperature: 0.3, offset: 0.5 },
  ])(
    'stops past the logprob tolerance: $cause',
    async ({ cause, adapted, temperature, offset }) => {
      const parentDir = scratchFolder();
      const adapter = randomAdapter(model);
      await writeAdapter(parentDir, adapter, model);
      const served: BatchRow[] = [];
      for (const prompt of prompts) {
        const logprob = await logprobOf(prompt, 5, adapted ? adapter : base.adapter, temperature);
        served.push(
          batchRow(prompt, [5], {
            served: [logprob - offset],
            temperature: 0.3,
            checkpoint: 'live',
          }),
        );
      }
      const refused = job({ parent: 'live', parentDir, batchPath: await writeBatch(served) });
      await expect(train(refused)).rejects.toThrow(new RegExp(cause));
      expect(await readdir(refused.outDir)).toEqual([]);

      const lenient = { ...refused, settings: { ...settings, max_logprob_gap: 100 } };
      expect((await train(lenient)).logprob_gap).toBeGreaterThan(0.25);
    },
  );

  it('writes nothing when it diverges', async () => {
    const wild = job({ settings: { ...settings, learning_rate: 1e38 } });
    await expect(train(wild)).rejects.toThrow('training diverged');
    expect(await readdir(wild.outDir)).toEqual([]);
  });

  it('refuses a batch with no usable row, or that is not Parquet', async () => {
    await expect(train(job({ batchPath: await writeBatch(unusable) }))).rejects.toThrow(
      "no usable row (the first of 3: tokens.1: outside the model's vocabulary)",
    );
    const notParquet = job({ batchPath: join(model.dir, 'config.json') });
    await expect(train(notParquet)).rejects.toThrow('cannot be read');
  });

  it('leaves out a row that memory cannot hold', async () => {
    const room = rowBytes(model.config, 3, 1, true);
    const { examples, skippedRows } = await readBatch(await writeBatch(rows), model.config, room);
    expect([examples.length, skippedRows]).toEqual([8, 8]);
  });

  it('stops on an abort, with its reason', async () => {
    const controller = new AbortController();
    const running = trainInWorker(job(), controller.signal);
    controller.abort(new Error('shutting down'));
    await expect(running).rejects.toThrow('shutting down');
  });
});

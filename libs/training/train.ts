import { openModel } from '../model/model.js';
import { readBatch, type Example } from './batch.js';
import {
  diverged,
  initialCheckpoint,
  readCheckpoint,
  withoutAdapter,
  writeCheckpoint,
  type Checkpoint,
} from './checkpoint.js';
import { checkLogprobGap } from './gap.js';
import type { TrainingJob, TrainingReport } from './job.js';
import { hintedLoss, policyLoss } from './loss.js';
import { logprobsOf, measureDrift } from './measure.js';
import { needsRecomputing } from './micro-batches.js';
import { Policy } from './policy.js';
import { SavedProgress } from './saved-progress.js';
import type { TrainingSettings } from './settings.js';
import { teach, teachWithModel } from './teacher.js';
import { hintReportOf, reportOf, startFrom, update } from './update.js';

/** A batch and a parent in, a checkpoint out. Blocks while it computes: see `trainInWorker`. */
export async function train(job: TrainingJob): Promise<TrainingReport> {
  const { settings } = job;
  const model = await openModel(job.modelDir);
  const { examples, skippedRows } = await readBatch(job.batchPath, model.config);
  const parent =
    job.parentDir === null
      ? initialCheckpoint(model, settings)
      : await readCheckpoint(job.parentDir, model);
  const recomputes = needsRecomputing(examples, model.config, settings.memory_mb);
  const isHinted = settings.hint_weight > 0 && examples.some(({ hintedPrompt }) => hintedPrompt);
  const objective = isHinted ? hintedLoss(settings) : policyLoss(settings);
  const policy = new Policy(model, objective, { compute: job.compute, recomputes });

  const servedByParent = examples.filter(({ checkpoint }) => checkpoint === job.parent);
  const gap = await checkLogprobGap(policy, parent.adapter, servedByParent, settings);
  const anchored = await withAnchor(policy, parent, examples, settings);
  const taught = isHinted ? await withLessons(policy, parent, anchored, job) : anchored;

  const saved = new SavedProgress(job);
  const from = (await saved.read()) ?? startFrom(parent);
  const began = performance.now();
  const done = await update(policy, from, taught, settings, (step) => saved.write(step));
  const adapters = { parent: parent.adapter, child: done.checkpoint.adapter };
  const drift = await measureDrift(policy, adapters, examples, settings);
  const training_seconds = (performance.now() - began) / 1000;

  // Matrices can be finite and still so large that the model's output is not.
  if (!Number.isFinite(drift.kl)) throw diverged("the new adapter's output");
  if (!Number.isFinite(done.sums.loss)) throw diverged('the loss');
  await writeCheckpoint(job.outDir, done.checkpoint, model);
  return {
    device: policy.device!,
    rows: examples.length,
    skipped_rows: skippedRows,
    ...reportOf(done),
    ...hintReportOf(done, taught),
    resumed_steps: from.steps,
    training_seconds,
    ...drift,
    logprob_gap: gap,
  };
}

/** The anchor costs one more forward pass over the batch, so it is skipped when it has no weight. */
async function withAnchor(
  policy: Policy,
  { adapter }: Checkpoint,
  examples: readonly Example[],
  settings: TrainingSettings,
): Promise<readonly Example[]> {
  if (settings.kl_weight === 0) return examples;
  const logprobs = await logprobsOf(policy, withoutAdapter(adapter), examples, settings);
  return examples.map((example, row) => ({ ...example, anchorLogprobs: logprobs[row]! }));
}

/** The teacher stands still while the student moves, so it scores the whole batch before any step. */
async function withLessons(
  policy: Policy,
  { adapter }: Checkpoint,
  examples: readonly Example[],
  { teacherDir, settings, compute }: TrainingJob,
): Promise<readonly Example[]> {
  const { config } = policy.model;
  if (teacherDir === undefined) return teach({ policy, adapter }, config, examples, settings);
  await policy.release();
  return teachWithModel(await openModel(teacherDir), config, examples, settings, compute);
}

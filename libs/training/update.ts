import type { Adapter } from '../model/adapter.js';
import type { Tensors } from '../model/tensor.js';
import { sum } from '../stats/sum.js';
import { adamStep, clipGradients, zerosLike } from './adam.js';
import type { Example } from './batch.js';
import type { Checkpoint } from './checkpoint.js';
import type { TrainingReport } from './job.js';
import { microBatches } from './micro-batches.js';
import type { Policy } from './policy.js';
import type { TrainingSettings } from './settings.js';

/** Sums over the generated tokens so far, each as it stood at the step that used it. */
type Sums = Record<'tokens' | 'loss' | 'clipped' | 'ratio' | 'squaredRatio' | 'hintKl', number>;

/** An update after some of its steps. */
export interface Progress {
  readonly checkpoint: Checkpoint;
  readonly steps: number;
  readonly sums: Readonly<Sums>;
}

export function startFrom(checkpoint: Checkpoint): Progress {
  const sums = { tokens: 0, loss: 0, clipped: 0, ratio: 0, squaredRatio: 0, hintKl: 0 };
  return { checkpoint, steps: 0, sums };
}

/**
 * What is left of one pass over the examples, with one AdamW step for each minibatch. The rows are
 * dealt out in turn, so each step sees the whole batch's spread, and any trainer can deal alike.
 */
export async function update(
  policy: Policy,
  from: Progress,
  examples: readonly Example[],
  settings: TrainingSettings,
  onStep?: (progress: Progress) => void | Promise<void>,
): Promise<Progress> {
  const steps = Math.min(settings.steps_per_batch, examples.length);
  let progress = from;
  for (let step = from.steps; step < steps; step++) {
    const { adapter, optimizer } = progress.checkpoint;
    const sums = { ...progress.sums };
    const minibatch = examples.filter((_, index) => index % steps === step);
    const gradients = await meanGradient(policy, adapter, minibatch, settings, sums);
    const clipped = clipGradients(gradients, settings.max_gradient_norm);
    const { parameters, state } = adamStep(adapter.matrices, clipped, optimizer, settings);
    const checkpoint = { adapter: { ...adapter, matrices: parameters }, optimizer: state };
    progress = { checkpoint, steps: step + 1, sums };
    await onStep?.(progress);
  }
  return progress;
}

export function reportOf({
  steps,
  sums,
}: Progress): Pick<
  TrainingReport,
  'tokens' | 'steps' | 'loss' | 'clipped_share' | 'effective_sample_size'
> {
  return {
    tokens: sums.tokens,
    steps,
    loss: sums.loss / sums.tokens,
    clipped_share: sums.clipped / sums.tokens,
    effective_sample_size: sums.squaredRatio === 0 ? 0 : sums.ratio ** 2 / sums.squaredRatio,
  };
}

/** Nothing for a batch in which no inference is targeted. */
export function hintReportOf(
  { sums }: Progress,
  examples: readonly Example[],
): Pick<TrainingReport, 'hinted_rows' | 'skipped_hints' | 'hint_kl'> {
  const hinted = examples.filter(({ hintedPrompt }) => hintedPrompt);
  if (hinted.length === 0) return {};
  const taught = hinted.filter(({ lesson }) => lesson);
  const tokens = sum(taught.map(({ targets }) => targets.length));
  return {
    hinted_rows: taught.length,
    skipped_hints: hinted.length - taught.length,
    hint_kl: tokens === 0 ? 0 : sums.hintKl / tokens,
  };
}

/** The gradient of the mean loss per generated token, however the rows are split to fit memory. */
async function meanGradient(
  policy: Policy,
  adapter: Adapter,
  minibatch: readonly Example[],
  settings: TrainingSettings,
  sums: Sums,
): Promise<Tensors> {
  const tokens = sum(minibatch.map(({ targets }) => targets.length));
  const total = zerosLike(adapter.matrices);
  for (const rows of microBatches(minibatch, policy.model.config, settings.memory_mb)) {
    const { gradients, loss, clipped, ratio, hintKl } = await policy.backward(rows, adapter);
    accumulate(total, gradients, 1 / tokens);
    sums.tokens += loss.length;
    sums.loss += sum(loss);
    sums.clipped += sum(clipped);
    sums.hintKl += sum(hintKl);
    sums.ratio += sum(ratio);
    sums.squaredRatio += sum(ratio.map((value) => value * value));
  }
  return total;
}

function accumulate(totals: Tensors, parts: Tensors, weight: number): void {
  for (const [name, { data }] of Object.entries(totals)) {
    const part = parts[name]!.data;
    for (let i = 0; i < data.length; i++) data[i]! += weight * part[i]!;
  }
}

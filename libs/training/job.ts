import type { Compute, Program } from '../model/graph/compute.js';
import type { TrainingSettings } from './settings.js';

export interface TrainingJob {
  readonly modelDir: string;
  /** The parent's checkpoint name, as the batch's `checkpoint` column spells it. */
  readonly parent: string;
  /** The parent's adapter folder, or null when the parent is the base model. */
  readonly parentDir: string | null;
  /** The model that reads hinted prompts. Without one, the parent does. */
  readonly teacherDir?: string;
  readonly batchPath: string;
  /** An existing, empty folder. It holds a whole checkpoint only once the job has succeeded. */
  readonly outDir: string;
  /** Where each finished step is kept for a later attempt. The caller removes it. */
  readonly progressDir: string;
  readonly settings: TrainingSettings;
  readonly compute?: Compute;
}

export interface TrainingReport {
  device: Program['device'];
  /** Rows trained on. */
  rows: number;
  skipped_rows: number;
  /** Generated tokens trained on. */
  tokens: number;
  steps: number;
  /** Of those, how many an earlier attempt had finished. */
  resumed_steps: number;
  /** The time that this attempt took over its steps and over measuring their result. */
  training_seconds: number;
  /** The mean over tokens, each at the step that used it. */
  loss: number;
  /** KL(new ‖ parent) per token, in nats: exact over the vocabulary, on a sample of the rows. */
  kl: number;
  /** The new adapter's, per token, on the same sample. */
  entropy: number;
  /** The share of tokens that clipping left without a gradient. */
  clipped_share: number;
  /** (Σ ratio)² / Σ ratio², in tokens: equal to `tokens` when every ratio is the same. */
  effective_sample_size: number;
  /** Rows that the teacher scored. This and the next two are absent if no row is targeted. */
  hinted_rows?: number;
  /** Targeted rows that it did not, which were trained on their reward alone. */
  skipped_hints?: number;
  /** The mean KL(teacher ‖ student) over their tokens, each at the step that used it. */
  hint_kl?: number;
  /** Mean |trainer − served| logprob before the update. Null when the parent served no row. */
  logprob_gap: number | null;
}

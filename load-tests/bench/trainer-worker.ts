// The product's side of the trainer benchmark.
import { openModel } from '../../libs/model/model.js';
import { loadTokenizer } from '../../libs/model/tokenizer.js';
import { serve } from '../../libs/processes/worker.js';
import { toExample, type BatchRow } from '../../libs/training/batch.js';
import {
  initialCheckpoint,
  writeCheckpoint,
  type Checkpoint,
} from '../../libs/training/checkpoint.js';
import { policyLoss } from '../../libs/training/loss.js';
import { logprobsOf, measureDrift } from '../../libs/training/measure.js';
import { needsRecomputing } from '../../libs/training/micro-batches.js';
import { Policy } from '../../libs/training/policy.js';
import type { TrainingSettings } from '../../libs/training/settings.js';
import { startFrom, update } from '../../libs/training/update.js';
import { readCorpus } from '../tab/corpus.js';

/** How many rows, and how many tokens each has. */
export interface Shape {
  rows: number;
  prompt: number;
  generated: number;
}

export interface Workload {
  modelDir: string;
  parentDir: string;
  settings: TrainingSettings;
  rows: BatchRow[];
  /** Whether the rows are so long that both sides use gradient checkpointing. */
  recomputes: boolean;
}

/** Writes a first adapter, and gives rows of real source code with the model's own logprobs. */
async function prepare(
  job: Omit<Workload, 'rows' | 'recomputes'> & { shape: Shape },
): Promise<Workload> {
  const { shape, ...rest } = job;
  const { settings } = job;
  const model = await openModel(job.modelDir);
  const parent = initialCheckpoint(model, settings);
  await writeCheckpoint(job.parentDir, parent, model);

  const unserved = await rowsOf(model.dir, shape);
  const examples = unserved.map(toExample);
  const recomputes = needsRecomputing(examples, model.config, settings.memory_mb);
  const policy = new Policy(model, policyLoss(settings), { recomputes });
  const served = await logprobsOf(policy, parent.adapter, examples, settings);
  const prompt = Array<number>(shape.prompt).fill(0);
  const rows = unserved.map((row, at) => ({ ...row, logprobs: [...prompt, ...served[at]!] }));

  train = async () =>
    (await update(policy, startFrom(parent), rows.map(toExample), settings)).checkpoint;
  finish = async (outDir, checkpoint) => {
    const adapters = { parent: parent.adapter, child: checkpoint.adapter };
    await measureDrift(policy, adapters, examples, settings);
    await writeCheckpoint(outDir, checkpoint, model);
  };
  return { ...rest, rows, recomputes };
}

async function rowsOf(modelDir: string, shape: Shape): Promise<BatchRow[]> {
  const tokenizer = await loadTokenizer(modelDir);
  const text = readCorpus({ fastify: 'lib' }).flatMap((file) => tokenizer.encode(file.text));
  const length = shape.prompt + shape.generated;
  return Array.from({ length: shape.rows }, (_, row) => {
    const tokens = text.slice(row * length, (row + 1) * length);
    const loss_mask = tokens.map((_, at) => (at < shape.prompt ? 0 : 1));
    const advantage = row % 3 === 0 ? 0.75 : -0.25;
    return { checkpoint: 'base', tokens, loss_mask, logprobs: [], temperature: 1, advantage };
  });
}

let train: () => Promise<Checkpoint>;
let finish: (outDir: string, checkpoint: Checkpoint) => Promise<void>;
let trained: Checkpoint;

const methods = {
  prepare,

  /** One update from the parent. */
  async update(): Promise<void> {
    trained = await train();
  },

  /** Ends as a job does, and gives the peak of the process's memory in bytes. */
  async finish(outDir: string): Promise<number> {
    await finish(outDir, trained);
    return process.resourceUsage().maxRSS * 1024;
  },
};
export type BenchMethods = typeof methods;

serve(methods);

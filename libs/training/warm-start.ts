// A pretrained model almost never ends its answer at once, so no reward can teach it silence.
// A little more pretraining, with some targets replaced by the end token, gives it that choice.
import { InputError } from '../errors/errors.js';
import type { Compute } from '../model/graph/compute.js';
import { mul, neg, sub } from '../model/graph/nodes.js';
import { writeMerged } from '../model/merge.js';
import { openModel } from '../model/model.js';
import { seededRandom } from '../model/random.js';
import { findNonFinite } from '../model/tensor.js';
import { loadTokenizer, openingOf, type Tokenizer } from '../model/tokenizer.js';
import type { Example } from './batch.js';
import { diverged, initialCheckpoint } from './checkpoint.js';
import type { Objective } from './loss.js';
import { Policy } from './policy.js';
import { trainingSettings } from './settings.js';
import { startFrom, update } from './update.js';

const SILENT_SHARE = 0.25;
const ROW_TOKENS = 48;
const ROWS_PER_STEP = 8;
const LEARNING_RATE = 1e-3;

export interface WarmStartJob {
  readonly modelDir: string;
  /** Text like that which the model will complete. */
  readonly texts: readonly string[];
  /** Must not exist. It appears once it holds the whole new model. */
  readonly outDir: string;
  readonly steps: number;
  readonly seed: number;
  readonly compute?: Compute;
}

const crossEntropy: Objective = ({ trainerLogprobs, isGenerated }) => ({
  loss: neg(mul(trainerLogprobs, isGenerated)),
  ratio: isGenerated,
  clipped: sub(isGenerated, isGenerated),
});

/** Writes a new base model. Blocks while it computes: see `warmStartInWorker`. */
export async function warmStart(job: WarmStartJob): Promise<void> {
  const model = await openModel(job.modelDir);
  const [endToken] = model.config.endTokens;
  if (endToken === undefined) {
    throw new InputError(`${model.name} has no eos_token_id, so it has no way to stay silent`);
  }
  const examples = drawExamples(job, await loadTokenizer(model.dir), endToken);
  const settings = trainingSettings.parse({
    learning_rate: LEARNING_RATE,
    steps_per_batch: job.steps,
    seed: job.seed,
  });
  const policy = new Policy(model, crossEntropy, { compute: job.compute });
  const from = startFrom(initialCheckpoint(model, settings));
  const { adapter } = (await update(policy, from, examples, settings)).checkpoint;

  const broken = findNonFinite(adapter.matrices);
  if (broken) throw diverged(broken);
  await writeMerged(job.outDir, model, adapter);
}

/** Pieces of the texts from anywhere. Each opens as a served prompt does, with Llama's BOS token. */
export function drawExamples(
  { texts, steps, seed }: Pick<WarmStartJob, 'texts' | 'steps' | 'seed'>,
  tokenizer: Pick<Tokenizer, 'encode'>,
  endToken: number,
): Example[] {
  const opening = openingOf(tokenizer);
  const text = texts.flatMap((each) => tokenizer.encode(each).slice(opening.length));
  if (text.length <= ROW_TOKENS) {
    throw new InputError(`the text has ${text.length} tokens; give over ${ROW_TOKENS}`);
  }

  const random = seededRandom('warm start', seed);
  return Array.from({ length: steps * ROWS_PER_STEP }, () => {
    const start = Math.floor(random() * (text.length - ROW_TOKENS));
    const piece = text.slice(start, start + ROW_TOKENS);
    return {
      checkpoint: '',
      tokens: [...opening, ...piece],
      start: 0,
      picks: piece.map((_, at) => opening.length + at),
      targets: piece.map((_, at) => (random() < SILENT_SHARE ? endToken : text[start + at + 1]!)),
      servedLogprobs: [],
      temperature: 1,
      advantage: 0,
    };
  });
}

import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { z } from 'zod';
import { describeError, InputError } from '../errors/errors.js';
import type { ModelConfig } from '../model/config.js';
import type { Span } from '../model/feeds.js';
import { describeIssues } from '../model/files.js';
import { machineMemory } from '../model/fit.js';
import { sum } from '../stats/sum.js';
import { rowBytes } from './micro-batches.js';

/** One inference, as a span that ends just before its last generated token. */
export interface Example extends Span {
  readonly checkpoint: string;
  /** For each pick, the token that was generated next and the logprob that it was served with. */
  readonly targets: readonly number[];
  readonly servedLogprobs: readonly number[];
  /** The base model's logprobs of the same tokens, when the loss has a KL anchor. */
  readonly anchorLogprobs?: readonly number[];
  readonly temperature: number;
  readonly advantage: number;
}

export interface Batch {
  readonly examples: readonly Example[];
  readonly skippedRows: number;
}

// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- `BatchRow` derives from it
export function rowSchema(config: ModelConfig, maxBytes = machineMemory() / 2) {
  const { vocabularySize, contextLength } = config;
  const token = z.int().nonnegative().lt(vocabularySize, "outside the model's vocabulary");
  return z
    .object({
      checkpoint: z.string(),
      tokens: z.array(token).max(contextLength, "longer than the model's context"),
      loss_mask: z.array(z.literal([0, 1])),
      logprobs: z.array(z.number().nonpositive()),
      temperature: z.number().positive(),
      advantage: z.number(),
    })
    .refine(
      (row) => [row.loss_mask, row.logprobs].every(({ length }) => length === row.tokens.length),
      'tokens, loss_mask and logprobs differ in length',
    )
    .refine((row) => row.loss_mask.indexOf(1) > 0, 'it needs a prompt and a generated token')
    .refine(
      (row) => rowBytes(config, row.tokens.length, sum(row.loss_mask), true) <= maxBytes,
      "it is too long to train on in this machine's memory; use the PyTorch trainer",
    );
}

export type BatchRow = z.output<ReturnType<typeof rowSchema>>;

/**
 * Reads a Parquet batch. Rows that this model cannot train on are counted and left out, and so is
 * one that needs over `maxBytes`, which would only get the process killed.
 */
export async function readBatch(
  path: string,
  config: ModelConfig,
  maxBytes?: number,
): Promise<Batch> {
  const schema = rowSchema(config, maxBytes);
  const rows = await readColumns(path, Object.keys(schema.shape));
  const examples: Example[] = [];
  let firstFault: string | undefined;
  for (const row of rows) {
    const parsed = schema.safeParse(row);
    if (parsed.success) examples.push(toExample(parsed.data));
    else firstFault ??= describeIssues(new z.ZodError(parsed.error.issues.slice(0, 1)));
  }
  if (examples.length === 0) {
    const cause = firstFault ? `the first of ${rows.length}: ${firstFault}` : 'it is empty';
    throw new InputError(`the batch ${path} has no usable row (${cause})`);
  }
  return { examples, skippedRows: rows.length - examples.length };
}

export function toExample(row: BatchRow): Example {
  const generated = [...row.loss_mask.keys()].filter((at) => row.loss_mask[at] === 1);
  return {
    checkpoint: row.checkpoint,
    tokens: Int32Array.from(row.tokens.slice(0, generated.at(-1))),
    start: 0,
    picks: generated.map((at) => at - 1),
    targets: generated.map((at) => row.tokens[at]!),
    servedLogprobs: generated.map((at) => row.logprobs[at]!),
    temperature: row.temperature,
    advantage: row.advantage,
  };
}

async function readColumns(path: string, columns: string[]): Promise<unknown[]> {
  try {
    return await parquetReadObjects({ file: await asyncBufferFromFile(path), columns });
  } catch (error) {
    throw new InputError(`the batch ${path} cannot be read: ${describeError(error)}`);
  }
}

import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { z } from 'zod';
import { describeError, InputError } from '../errors/errors.js';
import type { ModelConfig } from '../model/config.js';
import type { Span } from '../model/feeds.js';
import { describeIssues } from '../model/files.js';
import { machineMemory } from '../model/fit.js';
import { sum } from '../stats/sum.js';
import { rowBytes } from './micro-batches.js';

/** For each generated token in turn, the teacher's `lessonWidth` likeliest tokens at its place. */
export interface Lesson {
  readonly tokens: Int32Array;
  readonly logprobs: Float32Array;
}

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
  /** What the teacher reads in place of the prompt, if the inference is targeted. */
  readonly hintedPrompt?: Int32Array;
  readonly lesson?: Lesson;
}

export interface Batch {
  readonly examples: readonly Example[];
  readonly skippedRows: number;
}

/** A schema for each item would take most of the time of reading a batch. */
function numbers(fits: (value: number) => boolean, fault: string): z.ZodType<number[]> {
  return z.custom<number[]>(Array.isArray, 'must be a list').check(({ value: list, issues }) => {
    for (let at = 0; at < list.length; at++) {
      const input = list[at];
      if (typeof input === 'number' && fits(input)) continue;
      return void issues.push({ code: 'custom', path: [at], message: fault, input });
    }
  });
}

// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- `BatchRow` derives from it
export function rowSchema(config: ModelConfig, maxBytes = machineMemory() / 2) {
  const { vocabularySize, contextLength } = config;
  const isToken = (id: number): boolean => Number.isInteger(id) && id >= 0 && id < vocabularySize;
  return z
    .object({
      checkpoint: z.string(),
      tokens: numbers(isToken, "outside the model's vocabulary").refine(
        ({ length }) => length <= contextLength,
        "longer than the model's context",
      ),
      loss_mask: numbers((flag) => flag === 0 || flag === 1, 'must be 0 or 1'),
      logprobs: numbers(
        (value) => value <= 0 && value > -Infinity,
        'must be finite, and at most 0',
      ),
      temperature: z.number().positive(),
      advantage: z.number(),
      hinted_prompt: numbers(Number.isInteger, 'must be a token').nullish(),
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
  const examples: Example[] = [];
  let firstFault: string | undefined;
  let rows = 0;
  for await (const group of readGroups(path, Object.keys(schema.shape))) {
    rows += group.length;
    for (const row of group) {
      const parsed = schema.safeParse(row);
      if (parsed.success) examples.push(toExample(parsed.data));
      else firstFault ??= describeIssues(new z.ZodError(parsed.error.issues.slice(0, 1)));
    }
  }
  if (examples.length === 0) {
    const cause = firstFault ? `the first of ${rows}: ${firstFault}` : 'it is empty';
    throw new InputError(`the batch ${path} has no usable row (${cause})`);
  }
  return { examples, skippedRows: rows - examples.length };
}

export function toExample(row: BatchRow): Example {
  const generated: number[] = [];
  for (let at = -1; (at = row.loss_mask.indexOf(1, at + 1)) >= 0;) generated.push(at);
  return {
    checkpoint: row.checkpoint,
    tokens: new Int32Array(row.tokens.slice(0, generated.at(-1))),
    start: 0,
    picks: generated.map((at) => at - 1),
    targets: generated.map((at) => row.tokens[at]!),
    servedLogprobs: generated.map((at) => row.logprobs[at]!),
    temperature: row.temperature,
    advantage: row.advantage,
    hintedPrompt: row.hinted_prompt?.length ? new Int32Array(row.hinted_prompt) : undefined,
  };
}

/** One row group at a time, since a row takes six times the memory of its example. */
async function* readGroups(path: string, wanted: string[]): AsyncIterable<unknown[]> {
  try {
    const file = await asyncBufferFromFile(path);
    const metadata = await parquetMetadataAsync(file);
    const hasHints = metadata.schema.some(({ name }) => name === 'hinted_prompt');
    const columns = wanted.filter((name) => name !== 'hinted_prompt' || hasHints);
    let rowEnd = 0;
    for (const { num_rows } of metadata.row_groups) {
      const rowStart = rowEnd;
      rowEnd += Number(num_rows);
      yield await parquetReadObjects({ file, metadata, columns, rowStart, rowEnd });
    }
  } catch (error) {
    throw new InputError(`the batch ${path} cannot be read: ${describeError(error)}`);
  }
}

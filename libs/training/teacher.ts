// The teacher reads a row's hinted prompt, and scores the tokens that were served. It generates nothing.
import { emptyAdapter, type Adapter } from '../model/adapter.js';
import type { ModelConfig } from '../model/config.js';
import type { Compute } from '../model/graph/compute.js';
import type { Model } from '../model/model.js';
import { likeliest } from '../model/sampling/draw.js';
import type { Example, Lesson } from './batch.js';
import { lessonWidth, policyLoss } from './loss.js';
import type { Forward } from './measure.js';
import { microBatches } from './micro-batches.js';
import { Policy } from './policy.js';
import type { TrainingSettings } from './settings.js';

export interface Teacher {
  readonly policy: Forward;
  readonly adapter: Adapter;
}

/** `teach` by another model, which is in memory only meanwhile. */
export async function teachWithModel(
  model: Model,
  student: ModelConfig,
  examples: readonly Example[],
  settings: TrainingSettings,
  compute?: Compute,
): Promise<Example[]> {
  const policy = new Policy(model, policyLoss(settings), { compute });
  const adapter = emptyAdapter(model.config);
  try {
    return await teach({ policy, adapter }, student, examples, settings);
  } finally {
    await policy.release();
  }
}

/** Gives each hinted example its lesson. One that the teacher cannot read keeps its reward alone. */
export async function teach(
  { policy, adapter }: Teacher,
  student: ModelConfig,
  examples: readonly Example[],
  settings: TrainingSettings,
): Promise<Example[]> {
  const { config } = policy.model;
  const hinted = examples.flatMap((example) => {
    const seen = asTeacherSees(example);
    return seen && canRead(seen.tokens, config) ? { ...seen, example } : [];
  });
  const lessons = new Map<Example, Lesson>();
  for (const rows of microBatches(hinted, config, settings.memory_mb)) {
    const distributions = await policy.distributions(rows, adapter);
    for (const { example, picks } of rows) {
      lessons.set(example, lessonOf(distributions.splice(0, picks.length), student));
    }
  }
  return examples.map((example) => ({ ...example, lesson: lessons.get(example) }));
}

/** The same generated tokens, after the hinted prompt. */
function asTeacherSees(example: Example): Example | null {
  const { hintedPrompt, tokens, picks } = example;
  if (!hintedPrompt) return null;
  const promptLength = picks[0]! + 1;
  return {
    ...example,
    tokens: Int32Array.from([...hintedPrompt, ...Array.from(tokens).slice(promptLength)]),
    picks: picks.map((at) => at - promptLength + hintedPrompt.length),
  };
}

function canRead(tokens: ArrayLike<number>, config: ModelConfig): boolean {
  const isKnown = (token: number): boolean => token >= 0 && token < config.vocabularySize;
  return tokens.length < config.contextLength && Array.from(tokens).every(isKnown);
}

function lessonOf(distributions: readonly Float32Array[], student: ModelConfig): Lesson {
  // Models of one family pad their vocabularies to different sizes.
  const choices = distributions.flatMap((all) => {
    const logprobs = all.subarray(0, student.vocabularySize);
    const tokens = likeliest(logprobs, lessonWidth(student), -Infinity);
    return tokens.map((token) => ({ token, logprob: logprobs[token]! }));
  });
  return {
    tokens: Int32Array.from(choices, ({ token }) => token),
    logprobs: Float32Array.from(choices, ({ logprob }) => logprob),
  };
}

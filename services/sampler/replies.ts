// What the replies of both routes share, in vLLM's shapes.
import { randomUUID } from 'node:crypto';
import type { ChoiceStep } from '../../libs/model/sampling/choices.js';
import type { Step } from '../../libs/model/sampling/engine.js';
import type { ModelProcess, Progress } from './model-process.js';

/** How one route writes one request's answers. Its parts give `choices`, and what goes beside them. */
export interface Form {
  readonly idPrefix: string;
  readonly object: string;
  readonly chunkObject: string;
  /** From each choice's steps. */
  whole(promptTokens: readonly number[], answers: readonly (readonly Step[])[]): object;
  /** The chunks that open a stream. */
  opening(promptTokens: readonly number[]): object[];
  chunk(promptTokens: readonly number[], step: ChoiceStep): object;
}

export function wholeReply({ promptTokens, steps }: Progress, form: Form, model: string): object {
  const answers: Step[][] = [];
  for (const step of steps) (answers[step.index] ??= []).push(step);
  return {
    ...headOf(form.idPrefix, form.object, model),
    ...form.whole(promptTokens, answers),
    usage: usageOf(promptTokens.length, steps.length),
  };
}

/** One chunk for each token, even one that adds no text, so that no id or logprob is lost. */
export async function* chunksOf(
  progress: AsyncIterable<Progress>,
  form: Form,
  model: string,
  options?: { include_usage?: boolean | null } | null,
): AsyncGenerator<object[]> {
  const head = headOf(form.idPrefix, form.chunkObject, model);
  let [promptCount, drawnCount] = [0, 0];
  for await (const { promptTokens, steps } of progress) {
    const opening = drawnCount === 0 ? form.opening(promptTokens) : [];
    const chunks = [...opening, ...steps.map((step) => form.chunk(promptTokens, step))];
    promptCount = promptTokens.length;
    drawnCount += steps.length;
    yield chunks.map((chunk) => ({ ...head, ...chunk }));
  }
  if (options?.include_usage) {
    yield [{ ...head, choices: [], usage: usageOf(promptCount, drawnCount) }];
  }
}

/** The fields that a choice has on either route, whole or in a chunk. */
export function choiceOf(
  index: number,
  steps: readonly Step[],
  wants: { return_token_ids?: boolean | null },
): { index: number; finish_reason: string | null; [field: string]: unknown } {
  const { ending } = steps.at(-1)!;
  return {
    index,
    finish_reason: ending?.finishReason ?? null,
    stop_reason: ending?.stopString ?? null,
    token_ids: wants.return_token_ids ? steps.map(({ drawn }) => drawn.token) : null,
  };
}

export function modelsReply({ model, adapters }: ModelProcess): object {
  const card = (id: string, root: string, parent: string | null): object => ({
    id,
    object: 'model',
    created: nowSeconds(),
    owned_by: 'onpolicy',
    root,
    parent,
    max_model_len: model.config.contextLength,
  });
  const cards = adapters.map(({ name, path }) => card(name, path, model.name));
  return { object: 'list', data: [card(model.name, model.dir, null), ...cards] };
}

function headOf(idPrefix: string, object: string, model: string): object {
  return { id: `${idPrefix}-${randomUUID()}`, object, created: nowSeconds(), model };
}

function usageOf(prompt_tokens: number, completion_tokens: number): object {
  return { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
}

function nowSeconds(): number {
  return Math.floor(Date.now() / 1000);
}

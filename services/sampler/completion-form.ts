import type { Step } from '../../libs/model/sampling/engine.js';
import { choiceOf, type Form } from './replies.js';
import type { CompletionBody } from './requests.js';

/** vLLM puts the prompt's ids on each choice: in a stream, on that choice's first chunk. */
export function completionForm(body: CompletionBody): Form {
  /** For each choice that has begun, the length of its tokens' text so far. */
  const offsets = new Map<number, number>();

  const choice = (promptTokens: readonly number[], index: number, steps: readonly Step[]) => {
    const isFirst = !offsets.has(index);
    let end = offsets.get(index) ?? 0;
    const starts = steps.map(({ drawn }) => (end += drawn.text.length) - drawn.text.length);
    offsets.set(index, end);
    return {
      ...choiceOf(index, steps, body),
      text: steps.map(({ text }) => text).join(''),
      logprobs: body.logprobs == null ? null : { ...logprobsOf(steps), text_offset: starts },
      prompt_token_ids: body.return_token_ids && isFirst ? promptTokens : null,
    };
  };

  return {
    idPrefix: 'cmpl',
    object: 'text_completion',
    chunkObject: 'text_completion',
    whole: (promptTokens, answers) => ({
      choices: answers.map((steps, index) => choice(promptTokens, index, steps)),
    }),
    opening: () => [],
    chunk: (promptTokens, step) => ({ choices: [choice(promptTokens, step.index, [step])] }),
  };
}

function logprobsOf(steps: readonly Step[]): object {
  return {
    tokens: steps.map(({ drawn }) => drawn.text),
    token_logprobs: steps.map(({ drawn }) => drawn.logprob),
    top_logprobs: steps.map(({ drawn }) =>
      Object.fromEntries([...drawn.top, drawn].map(({ text, logprob }) => [text, logprob])),
    ),
  };
}

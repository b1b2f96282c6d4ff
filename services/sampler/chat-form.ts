import { randomUUID } from 'node:crypto';
import type { SpelledChoice, Step } from '../../libs/model/sampling/engine.js';
import { ToolCallReader } from '../../libs/model/sampling/tool-calls.js';
import { choiceOf, type Form } from './replies.js';
import { mayCallTools, type ChatBody } from './requests.js';

/** vLLM puts the prompt's ids at the top: in a stream, of the chunks that give each choice's role. */
export function chatForm(body: ChatBody): Form {
  const choices = Array.from({ length: body.n ?? 1 }, (_, index) => new ChatChoice(index, body));
  const promptIds = (promptTokens: readonly number[]): object => ({
    prompt_token_ids: body.return_token_ids ? promptTokens : null,
  });
  return {
    idPrefix: 'chatcmpl',
    object: 'chat.completion',
    chunkObject: 'chat.completion.chunk',
    whole: (promptTokens, answers) => ({
      choices: answers.map((steps, index) => choices[index]!.whole(steps)),
      ...promptIds(promptTokens),
    }),
    opening: (promptTokens) =>
      choices.map((choice) => ({ choices: [choice.opening()], ...promptIds(promptTokens) })),
    chunk: (_, step) => ({ choices: [choices[step.index]!.delta(step)] }),
  };
}

class ChatChoice {
  private readonly reader?: ToolCallReader;
  private callCount = 0;

  constructor(
    private readonly index: number,
    private readonly body: ChatBody,
  ) {
    if (mayCallTools(body)) this.reader = new ToolCallReader();
  }

  whole(steps: readonly Step[]): object {
    const { content, calls } = this.read(steps);
    const tool_calls = calls.map(({ index, ...call }) => call);
    const said = calls.length > 0 ? { content: content || null, tool_calls } : { content };
    return { ...this.fields(steps), message: { role: 'assistant', ...said } };
  }

  opening(): object {
    const delta = { role: 'assistant', content: '' };
    return { index: this.index, delta, logprobs: null, finish_reason: null };
  }

  delta(step: Step): object {
    const { content, calls } = this.read([step]);
    const delta = {
      ...((content || !this.reader) && { content }),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
    return { ...this.fields([step]), delta };
  }

  private read(steps: readonly Step[]): { content: string; calls: { index: number }[] } {
    const text = steps.map((step) => step.text).join('');
    if (!this.reader) return { content: text, calls: [] };
    const { content, calls } = this.reader.read(text, steps.at(-1)!.ending !== null);
    const numbered = calls.map((call) => ({
      index: this.callCount++,
      id: `chatcmpl-tool-${randomUUID().replaceAll('-', '')}`,
      type: 'function',
      function: call,
    }));
    const isSingle = this.body.parallel_tool_calls === false;
    return { content, calls: numbered.filter(({ index }) => index === 0 || !isSingle) };
  }

  /** Follows `read`, since an answer that ended by itself after a call ends for that reason. */
  private fields(steps: readonly Step[]): object {
    const choice = choiceOf(this.index, steps, this.body);
    if (choice.finish_reason === 'stop' && this.callCount > 0) choice.finish_reason = 'tool_calls';
    return { ...choice, logprobs: this.body.logprobs ? logprobsOf(steps) : null };
  }
}

function logprobsOf(steps: readonly Step[]): object {
  const entry = ({ text, logprob }: SpelledChoice): object => ({
    token: text,
    logprob,
    bytes: [...Buffer.from(text)],
  });
  return {
    content: steps.map(({ drawn }) => ({ ...entry(drawn), top_logprobs: drawn.top.map(entry) })),
  };
}

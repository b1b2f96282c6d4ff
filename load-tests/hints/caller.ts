import type { EventInput } from '../../libs/events/input.js';
import { placerFor } from '../../libs/hints/placing.js';
import type { Adapter } from '../../libs/model/adapter.js';
import type { Random } from '../../libs/model/random.js';
import { Engine, type Step } from '../../libs/model/sampling/engine.js';
import { loadTokenizer, type Tokenizer } from '../../libs/model/tokenizer.js';
import { judgeToolCalls, type Verdict } from '../../libs/proxy/tool-calls.js';
import type { Request } from './requests.js';

export const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

/** A model this small knows no format for calls, so its answer is begun and it names the tool. */
const OPENING = '{"tool": "';
const SAMPLING = { temperature: 1, topK: 0, topP: 1 };
const MAX_TOKENS = 5;

export interface Call {
  request: Request;
  prompt: number[];
  steps: Step[];
  verdict: Verdict;
}

/** Has the sampler's engine answer requests, and the proxy's rules judge its calls. */
export class Caller {
  private constructor(
    private readonly engine: Engine,
    private readonly tokenizer: Tokenizer,
  ) {}

  static async load(modelDir: string): Promise<Caller> {
    return new Caller(await Engine.load(modelDir), await loadTokenizer(modelDir));
  }

  async call(request: Request, adapter: Adapter, random: Random, hint?: string): Promise<Call> {
    const messages = [
      { role: 'system', content: `Tools: ${request.tools.join(', ')}` },
      { role: 'user', content: request.text },
    ];
    const prompt = [
      ...this.tokenizer.encodeChat({ messages }),
      ...this.tokenizer.encodePlain(OPENING),
    ];
    if (hint !== undefined) {
      const { position, tokens } = placerFor(this.tokenizer)(prompt, hint);
      prompt.splice(position, 0, ...tokens);
    }
    const steps: Step[] = [];
    const drawing = { maxTokens: MAX_TOKENS, sampling: SAMPLING, stop: ['"'], topCount: 0 };
    const completion = { ...drawing, prompt, seed: random() };
    await this.engine.generate(completion, (step) => steps.push(step), adapter);
    const name = steps.map(({ text }) => text).join('');
    const [verdict] = judgeToolCalls(
      { tools: request.tools.map((tool) => ({ function: { name: tool } })) },
      { text: '', toolCalls: [{ id: '', name, arguments: '{}' }] },
    );
    return { request, prompt, steps, verdict: verdict! };
  }
}

export function tally(calls: Call[]): object {
  return {
    calls: calls.length,
    invalid: calls.filter(({ verdict }) => verdict.status === 'invalid').length,
    right_tool: calls.filter(({ verdict, request }) => verdict.name === request.right).length,
  };
}

/** The call as a whole episode. */
export function eventsOf(call: Call, id: string, checkpoint: string): EventInput[] {
  const episode = { conversation_id: id, episode_id: id };
  const served = {
    prompt_tokens: call.prompt,
    completion_tokens: call.steps.map(({ drawn }) => drawn.token),
    logprobs: call.steps.map(({ drawn }) => drawn.logprob),
  };
  return [
    { type: 'inference', id: 'inference', ...episode, checkpoint, ...served },
    { type: 'tool_call', id: 'call', ...episode, ...call.verdict },
    { type: 'close', id: 'close', ...episode },
  ];
}

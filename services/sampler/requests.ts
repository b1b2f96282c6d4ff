// The part of vLLM's request bodies that the sampler honours. Anything else is refused, since a
// parameter that was ignored would make the recorded sampling settings untrue.
import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { InputError } from '../../libs/errors/errors.js';
import { describeIssues } from '../../libs/model/files.js';
import type { ChoicesRequest } from '../../libs/model/sampling/choices.js';
import { message, tool, toolChoice } from '../../libs/model/sampling/messages.js';

function body<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `${issue.keys.join(', ')}: not supported by this sampler`
        : 'the body must be a JSON object',
  });
  // A null asks for nothing, so it passes under any name.
  const isAsked = ([key, value]: [string, unknown]): boolean => value !== null || key in shape;
  return z.preprocess(
    (json) =>
      typeof json === 'object' && json !== null && !Array.isArray(json)
        ? Object.fromEntries(Object.entries(json).filter(isAsked))
        : json,
    known,
  );
}

/** Clients often send a parameter at the value that switches it off. */
function only(value: unknown) {
  const error = `not supported by this sampler, except as ${JSON.stringify(value)}`;
  return z.custom((given) => isDeepStrictEqual(given, value), error).nullish();
}

const maxTokens = z.int().positive();
const topCount = z.int().min(0).max(20);
const stopString = z.string().min(1).max(1024);

/** They say who asks, or how OpenAI should bill and store. None changes an answer. */
const labels = {
  user: z.string().nullish(),
  safety_identifier: z.string().nullish(),
  metadata: z.looseObject({}).nullish(),
  store: z.boolean().nullish(),
  service_tier: z.string().nullish(),
  prompt_cache_key: z.string().nullish(),
  prompt_cache_retention: z.string().nullish(),
};

const shared = {
  ...labels,
  model: z.string().nullish(),
  temperature: z.number().nonnegative().nullish(),
  top_p: z.number().gt(0).max(1).nullish(),
  top_k: z.int().min(-1).nullish(),
  // Seeds have 64 bits, which is more than a safe integer.
  seed: z.number().refine(Number.isInteger, 'expected an integer').nullish(),
  stop: z.union([stopString, z.array(stopString).max(16)]).nullish(),
  return_token_ids: z.boolean().nullish(),
  stream: z.boolean().nullish(),
  stream_options: body({
    include_usage: z.boolean().nullish(),
    include_obfuscation: z.boolean().nullish(),
    continuous_usage_stats: only(false),
  }).nullish(),
  n: z.int().min(1).max(128).nullish(),
  response_format: only({ type: 'text' }),
  logit_bias: only({}),
  echo: only(false),
  frequency_penalty: only(0),
  presence_penalty: only(0),
  repetition_penalty: only(1),
  min_p: only(0),
};

const prompt = z.union([z.string(), z.array(z.int())]);

export const completionBody = body({
  ...shared,
  // Some clients put even one prompt in a list.
  prompt: z.union(
    [prompt, z.tuple([prompt]).transform(([one]) => one)],
    'expected one text or one list of token ids',
  ),
  max_tokens: maxTokens.nullable().default(16),
  logprobs: topCount.nullish(),
  best_of: only(1),
  suffix: only(''),
});

export const chatBody = body({
  ...shared,
  messages: z.array(message).min(1),
  max_tokens: maxTokens.nullish(),
  max_completion_tokens: maxTokens.nullish(),
  logprobs: z.boolean().nullish(),
  top_logprobs: topCount.nullish(),
  tools: z.array(tool).nullish(),
  tool_choice: toolChoice.nullish(),
  parallel_tool_calls: z.boolean().nullish(),
  modalities: only(['text']),
}).refine((chat) => !chat.top_logprobs || chat.logprobs, 'top_logprobs needs logprobs: true');

const name = z.string().min(1);
export const loadBody = body({ lora_name: name, lora_path: name, load_inplace: only(false) });
export const unloadBody = body({ lora_name: name });

export type CompletionBody = z.output<typeof completionBody>;
export type ChatBody = z.output<typeof chatBody>;

export function parse<T>(schema: z.ZodType<T>, json: unknown): T {
  const parsed = schema.safeParse(json);
  if (!parsed.success) throw new InputError(describeIssues(parsed.error));
  return parsed.data;
}

export function fromCompletionBody(completion: CompletionBody): ChoicesRequest {
  return {
    ...samplingOf(completion),
    prompt: completion.prompt,
    maxTokens: completion.max_tokens,
    topCount: completion.logprobs ?? 0,
  };
}

export function fromChatBody(chat: ChatBody): ChoicesRequest {
  return {
    ...samplingOf(chat),
    prompt: { messages: chat.messages, tools: chat.tools?.length ? chat.tools : undefined },
    spellsSpecialTokens: mayCallTools(chat),
    maxTokens: chat.max_completion_tokens ?? chat.max_tokens ?? null,
    topCount: chat.top_logprobs ?? 0,
  };
}

export function mayCallTools({ tools, tool_choice }: ChatBody): boolean {
  return Boolean(tools?.length) && tool_choice !== 'none';
}

function samplingOf(
  request: CompletionBody | ChatBody,
): Omit<ChoicesRequest, 'prompt' | 'maxTokens' | 'topCount'> {
  return {
    sampling: {
      temperature: request.temperature ?? 1,
      topK: Math.max(0, request.top_k ?? 0),
      topP: request.top_p ?? 1,
    },
    seed: request.seed ?? randomInt(2 ** 47),
    stop: [request.stop ?? []].flat(),
    choices: request.n ?? 1,
    isStreamed: request.stream ?? false,
  };
}

// OpenAI's messages and tools, read into the form that chat templates expect.
import { z } from 'zod';
import { jsonOf } from '../../text/json.js';

const UNCONSTRAINED = 'this sampler cannot constrain what the model writes';

const part = z.union([
  z.object({ type: z.literal('text'), text: z.string() }).transform(({ text }) => text),
  z.object({ type: z.literal('refusal'), refusal: z.string() }).transform(({ refusal }) => refusal),
]);
const content = z.union(
  [z.string(), z.array(part).transform((texts) => texts.join('\n'))],
  'expected a text, or parts of type "text"',
);

const toolCall = z.object({
  id: z.string().optional(),
  type: z.literal('function').default('function'),
  function: z.object({
    name: z.string(),
    // Templates take the arguments as an object. Broken ones are history too, and stay as written.
    arguments: z.string().transform((text) => jsonOf(text || '{}') ?? text),
  }),
});

/** Clients send a reply back with fields of their own, such as `annotations`, which are dropped. */
export const message = z
  .object({
    role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
    content: content.nullish(),
    name: z.string().nullish(),
    tool_calls: z.array(toolCall).nullish(),
    tool_call_id: z.string().nullish(),
    function_call: z.null('not supported by this sampler; use tool_calls').optional(),
    audio: z.null('not supported by this sampler').optional(),
  })
  .refine(({ role, content }) => content != null || role === 'assistant', {
    path: ['content'],
    error: 'only an assistant message may go without',
  })
  .transform(({ role, content, name, tool_calls, tool_call_id }) => ({
    // Templates know no `developer`, and many skip a role that they do not know.
    role: role === 'developer' ? 'system' : role,
    content: content ?? '',
    ...(name != null && { name }),
    ...(tool_calls?.length && { tool_calls }),
    ...(tool_call_id != null && { tool_call_id }),
  }));

export type Message = z.output<typeof message>;

export const tool = z.object({
  type: z.literal('function', 'only "function" is supported by this sampler'),
  function: z
    .object({
      name: z.string().min(1),
      description: z.string().nullish(),
      parameters: z.looseObject({}).nullish(),
      strict: z.literal(false, `${UNCONSTRAINED}; leave it out`).nullish(),
    })
    .transform(({ strict, ...definition }) => definition),
});

export const toolChoice = z.enum(['auto', 'none'], `${UNCONSTRAINED}; use "auto" or "none"`);

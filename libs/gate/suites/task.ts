import { z } from 'zod';
import { describeError } from '../../errors/errors.js';
import { hintFor } from '../../errors/spelling.js';
import { staysInside } from '../../sandbox/scratch.js';
import { timeLimit } from '../../sandbox/settings.js';
import { featureShape } from '../../tasks/feature.js';

/** A misspelt field would make a task test less than its author thinks, so it is refused. */
function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown field "${key}"; ${hintFor(key, known)}`).join('; ')
        : `must be an object with some of ${known.join(', ')}`,
  });
}

const text = z.string().min(1);
const texts = z.union([text.transform((one) => [one]), z.array(text).min(1)], {
  error: 'must be a text or a list of texts, and not empty',
});

const regex = text.transform((source, context) => {
  try {
    return new RegExp(source);
  } catch (error) {
    context.addIssue(describeError(error));
    return z.NEVER;
  }
});

const match = fields({
  equals: z.string().optional(),
  contains: texts.optional(),
  regex: regex.optional(),
  tool: text.optional(),
  arguments: z.record(z.string(), z.unknown()).optional(),
})
  .refine((given) => Object.keys(given).length > 0, 'needs equals, contains, regex or tool')
  .refine((given) => !given.arguments || given.tool, 'arguments needs tool');

const command = fields({
  run: text.refine((run) => !run.includes('\0'), 'must not hold a null character'),
  files: z
    .record(z.string(), z.string())
    .default({})
    .superRefine((files, context) => {
      const names = Object.keys(files);
      for (const name of names) {
        const isFolder = name === '.' || names.some((other) => other.startsWith(`${name}/`));
        if (!staysInside(name) || isFolder) {
          context.addIssue(`"${name}" must name a file within the scratch folder`);
        }
      }
    }),
  prints: text.optional(),
  timeout: timeLimit.optional(),
});

const sampling = fields({
  temperature: z.number().min(0).optional(),
  top_p: z.number().gt(0).max(1).optional(),
  top_k: z.int().optional(),
  max_tokens: z.int().min(1).optional(),
  stop: texts.optional(),
  seed: z.int().optional(),
});

const role = z.enum(['system', 'developer', 'user', 'assistant', 'tool']);
const tool = z.looseObject({
  type: z.literal('function'),
  function: z.looseObject({ name: text }),
});
const given = (...values: unknown[]): number => values.filter((one) => one !== undefined).length;

export const taskSchema = fields({
  id: z.union([text, z.int().transform(String)], 'must be a text or an integer').optional(),
  prompt: text.optional(),
  messages: z.array(z.looseObject({ role })).min(1).optional(),
  tools: z.array(tool).optional(),
  sampling: sampling.default({}),
  match: match.optional(),
  command: command.optional(),
  judge: fields({ criterion: text, reference: text.optional() }).optional(),
  feature: fields(featureShape).optional(),
  metadata: z.unknown().optional(),
})
  .refine((task) => given(task.prompt, task.messages) === 1, 'needs either prompt or messages')
  .refine((task) => !task.tools || task.messages, 'tools needs messages')
  .refine(
    ({ match, tools }) => !match?.tool || tools?.some((one) => one.function.name === match.tool),
    'match.tool must name one of its tools',
  )
  .refine((task) => given(task.match, task.command, task.judge, task.feature) > 0, {
    error: 'needs a grader: match, command or judge',
  })
  .refine(
    (task) => !task.feature || given(task.match, task.command, task.judge, task.tools) === 0,
    {
      error: 'a feature brings its own tools and grader',
    },
  );

export type Task = z.output<typeof taskSchema> & { id: string };

/** What a model answered to a task. */
export interface Attempt {
  text: string;
  tool_calls: { name: string; arguments: string }[];
}

/** The attempt came to nothing, and so fails. Any other error says nothing about the model. */
export class TaskError extends Error {}

import { z } from 'zod';
import { duration } from '../config/duration.js';
import { InputError } from '../errors/errors.js';
import { hintFor, quote } from '../errors/spelling.js';
import type { Stream } from './cursor.js';

const LIMIT = 'must be a whole number from 1 to 10000';
const WAIT = 'must be from 0 to 60 seconds, such as 30 or 500ms';

const seconds = z.string().regex(/^\d+(\.\d+)?s?$/);

const checkpointsQuery = z.object({
  cursor: z.string('must be given once').optional(),
  /** Where to begin when there is no cursor. */
  from: z.enum(['start', 'end'], 'must be start or end').default('start'),
  policy: z.string('must be given once').optional(),
  limit: z.coerce.number(LIMIT).int(LIMIT).min(1, LIMIT).max(10_000, LIMIT).default(1000),
  /** Read as milliseconds. */
  wait: z
    .union([seconds.transform((text) => 1000 * parseFloat(text)), duration], WAIT)
    .refine((ms) => ms <= 60_000, WAIT)
    .default(0),
});

const rewardsQuery = checkpointsQuery.extend({
  include: z.literal('tokens', 'must be tokens').optional(),
});

export type StreamQuery = z.output<typeof rewardsQuery> & {
  /** Of the caller's key. It is no parameter. */
  scope?: string;
};

/** A misspelt parameter or policy is refused: it would give a wrong stream, and no sign of that. */
export function parseQuery(stream: Stream, parameters: object, policies: string[]): StreamQuery {
  const schema = stream === 'rewards' ? rewardsQuery : checkpointsQuery;
  const known = Object.keys(schema.shape);
  const unknown = Object.keys(parameters).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new InputError(`${quote(unknown)} is not a parameter; ${hintFor(unknown, known)}`);
  }
  const { data, error } = schema.safeParse(parameters);
  if (error) throw new InputError(`${error.issues[0]!.path.join()}: ${error.issues[0]!.message}`);
  const { policy } = data;
  if (policy !== undefined && !policies.includes(policy)) {
    const hint = hintFor(policy, policies);
    throw new InputError(`policy: ${quote(policy)} is not configured; ${hint}`);
  }
  return data;
}

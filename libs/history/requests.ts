import { z } from 'zod';
import type { ConfigInput, Policy } from '../config/config.js';
import { loadConfig } from '../config/load.js';
import { describeError, InputError } from '../errors/errors.js';
import { hintFor, quote } from '../errors/spelling.js';
import { parseTime } from '../events/time.js';
import type { PolicyDefined } from '../records/types.js';
import { paysForSuggestions, type RewardDefinition } from '../rewards/definition.js';
import { definePolicy } from '../rewards/policy.js';
import { configuredOf } from '../scopes/names.js';
import { ALL_TIME } from './recall.js';

export const time = z.union([z.string(), z.number()]).transform((given, context) => {
  const parsed = parseTime(given);
  if (parsed === null) context.addIssue(`${quote(given)} is not a time such as 2026-01-31T09:00Z`);
  return Math.min(Math.max(parsed ?? 0, ALL_TIME.since), ALL_TIME.until);
});

/** With neither, every configured policy under its own definition. */
const subject = z.strictObject({
  policy: z
    .string()
    .optional()
    .describe('With `reward` alone: `tab` if that pays for suggestions, else `default`.'),
  reward: z.unknown().optional().describe("A preset's name or a definition, as configured."),
});

export const auditRequest = subject.extend({
  episodes: z.int().min(1).max(100_000).default(10_000).describe('How many of the newest to read.'),
});

export const rescoreRequest = subject.extend({
  since: time.default(ALL_TIME.since).describe('Episodes that arrived from this time.'),
  until: time.default(ALL_TIME.until).describe('Episodes that arrived before this time.'),
  episodes: z.int().min(1).max(100_000).optional().describe('Only so many of the newest.'),
  limit: z.int().min(0).max(100_000).default(10).describe('How many changed episodes to list.'),
  apply: z.boolean().default(false).describe('Add the revisions.'),
});

export const explainRequest = z.strictObject({
  episode_id: z.string(),
  conversation_id: z.string().optional(),
});

export type Subject = z.output<typeof subject>;
export type RescoreRequest = z.output<typeof rescoreRequest>;

/** `given` is a JSON body, or a query's parameters. */
export function parseRequest<S extends z.ZodObject>(schema: S, given: unknown): z.output<S> {
  let value = given ?? {};
  try {
    if (typeof value === 'string') value = JSON.parse(value || '{}') as object;
  } catch (error) {
    throw new InputError(`the body is not JSON: ${describeError(error)}`);
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map(
          (key) => `${quote(key)} is unknown; ${hintFor(key, Object.keys(schema.shape))}`,
        )
      : `${issue.path.join('.') || 'the request'}: ${issue.message}`,
  );
  throw new InputError(faults.join('\n'));
}

/** Reads a definition as the configuration would, with its tolerance and its hints. */
export function parseDefinition(reward: unknown, origin: string): RewardDefinition {
  try {
    const flags = { policies: { default: { reward } } } as ConfigInput;
    return loadConfig({ flags }).policies.get('default')!.reward;
  } catch (error) {
    const faults = describeError(error).split('\n').slice(1).join('\n');
    const within = faults.replaceAll(/policies\.default\.reward(\.|: )/g, '');
    throw new InputError(`${origin} is not a valid definition:\n${within}`);
  }
}

/** The definitions that a request is about. A policy need not be configured if `reward` is given. */
export function definitionsOf(
  { policy, reward }: Subject,
  configured: Map<string, Policy>,
): PolicyDefined[] {
  const names = [...configured.keys()];
  if (reward !== undefined) {
    const definition = parseDefinition(reward, 'the reward');
    const name = policy ?? (paysForSuggestions(definition) ? 'tab' : 'default');
    return [{ ...definePolicy(name, configured), ...definition }];
  }
  if (policy !== undefined && !configured.has(configuredOf(policy))) {
    throw new InputError(`${quote(policy)} is not a policy; ${hintFor(policy, names)}`);
  }
  return (policy === undefined ? names : [policy]).map((name) => definePolicy(name, configured));
}

import type { z } from 'zod';
import { hintFor, notOneOf } from '../errors/spelling.js';
import { isObject } from '../events/conform.js';
import { isSecretSetting } from './secrets.js';
import { keysAt, takes, wordsAt } from './shapes.js';

type Issue = z.core.$ZodIssue;

/** One line for each fault that the schema found in `tree`, beginning with the setting. */
export function explain(issue: Issue, tree: unknown, parent: string[] = []): string[] {
  const path = [...parent, ...issue.path.map(String)];
  const say = (message: string): string[] => [`${path.join('.')}: ${message}`];
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => unknownSetting(path, key, valueAt([...path, key], tree)));
  }
  if (issue.code === 'invalid_key') {
    const [cause] = issue.issues;
    const known = cause?.code === 'invalid_value' ? cause.values.map(String) : undefined;
    return say(known ? `unknown setting; ${hintFor(path.at(-1)!, known)}` : cause!.message);
  }
  const value = valueAt(path, tree);
  const isSection = isObject(value);
  if (value === undefined && issue.code !== 'custom') return say('is required');
  if (isSection && Object.keys(value).length === 0 && !takes(path, 'object')) {
    return say('has no value; give one, or leave the line out');
  }
  const words = wordsAt(path);
  if (words.length > 0 && !(isSection && takes(path, 'object'))) return say(notOneOf(value, words));
  const form = issue.code === 'invalid_union' ? nearestForm(issue.errors) : undefined;
  return form?.flatMap((each) => explain(each, tree, path)) ?? say(issue.message);
}

const valueAt = (path: string[], tree: unknown): unknown =>
  path.reduce((at, key) => (at as Record<string, unknown> | undefined)?.[key], tree);

/** In `{ password:abc }` and `{ password: ab,c }`, YAML takes some of the password for a name. */
function unknownSetting(path: string[], key: string, value: unknown): string {
  const known = keysAt(path);
  const hasValue = value != null && !(isObject(value) && Object.keys(value).length === 0);
  if (!hasValue && known.some(isSecretSetting)) {
    const advice = 'put a space after each colon, and quotes around a value with a comma';
    return `${path.join('.')}: has an unknown setting with no value; ${advice}`;
  }
  return `${[...path, key].join('.')}: unknown setting; ${hintFor(key, known)}`;
}

/** Of the forms that a setting can take, the one of the right type with the fewest faults. */
function nearestForm(forms: Issue[][]): Issue[] | undefined {
  const isOtherType = ({ code, path }: Issue): boolean =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  return forms.filter((issues) => !issues.some(isOtherType)).sort((a, b) => a.length - b.length)[0];
}

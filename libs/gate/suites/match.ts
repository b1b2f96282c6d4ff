import { isDeepStrictEqual } from 'node:util';
import { runInNewContext } from 'node:vm';
import { isObject } from '../../events/conform.js';
import { jsonOf } from '../../text/json.js';
import { TaskError, type Attempt, type Task } from './task.js';

const REGEX_MS = 1000;

/** Whether the attempt meets every condition that is given. */
export function matches(match: NonNullable<Task['match']>, { text, tool_calls }: Attempt): boolean {
  const { equals, contains = [], regex, tool, arguments: wanted = {} } = match;
  const isWanted = (call: Attempt['tool_calls'][number]): boolean => {
    const given = jsonOf(call.arguments || '{}');
    if (call.name !== tool || !isObject(given)) return false;
    return Object.entries(wanted).every(([key, value]) => isDeepStrictEqual(given[key], value));
  };
  return (
    (equals === undefined || text.trim() === equals.trim()) &&
    contains.every((part) => text.includes(part)) &&
    (tool === undefined || tool_calls.some(isWanted)) &&
    (regex === undefined || testInTime(regex, text))
  );
}

/** A model that repeats itself can send an innocent pattern backtracking for hours. */
function testInTime(regex: RegExp, text: string): boolean {
  try {
    return runInNewContext('regex.test(text)', { regex, text }, { timeout: REGEX_MS }) as boolean;
  } catch {
    throw new TaskError(`the regex took over ${REGEX_MS} ms`);
  }
}

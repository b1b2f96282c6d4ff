import { dirname, resolve } from 'node:path';
import { InputError } from '../../errors/errors.js';
import { isObject } from '../../events/conform.js';
import { readJson } from '../../importers/reading/json.js';
import { readText } from '../../importers/reading/text.js';
import { describeIssues } from '../../model/files.js';
import { taskSchema, type Task } from './task.js';

const FAULTS_SHOWN = 10;

/** A suite's tasks. Throws an `InputError` with the line of each fault: no task is left out. */
export async function readTasks(file: string): Promise<Task[]> {
  const tasks: Task[] = [];
  const faults: string[] = [];
  const lines = new Map<string, number>();
  for await (const item of readJson(readText(file))) {
    const report = (fault: string): number => faults.push(`${file}:${item.number}: ${fault}`);
    if ('fault' in item) {
      report(item.fault);
      continue;
    }
    const parsed = taskSchema.safeParse(withoutNulls(item.value));
    if (!parsed.success) {
      report(describeIssues(parsed.error));
      continue;
    }
    const { id, feature } = parsed.data;
    if (feature) feature.snapshot = resolve(dirname(file), feature.snapshot);
    if (id !== undefined && lines.has(id)) report(`line ${lines.get(id)!} has the id "${id}" too`);
    if (id !== undefined) lines.set(id, item.number);
    tasks.push({ ...parsed.data, id: id ?? `line ${item.number}` });
  }
  if (tasks.length + faults.length === 0) faults.push(`${file}: holds no task`);
  if (faults.length === 0) return tasks;
  const more = faults.length > FAULTS_SHOWN ? [`and ${faults.length - FAULTS_SHOWN} more`] : [];
  const shown = [...faults.slice(0, FAULTS_SHOWN), ...more];
  throw new InputError(['a suite is not valid:', ...shown].join('\n  '));
}

/** A table that is written as JSON has a null for each field that a row lacks, and in its sections. */
function withoutNulls(value: unknown, depth = 2): unknown {
  if (!isObject(value) || depth === 0) return value;
  const present = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(present.map(([key, each]) => [key, withoutNulls(each, depth - 1)]));
}

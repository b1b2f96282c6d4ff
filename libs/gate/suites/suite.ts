import type { Config, Policy } from '../../config/config.js';
import { InputError } from '../../errors/errors.js';
import type { JudgeSettings } from '../../judge/settings.js';
import { sandboxOf } from '../../sandbox/configured.js';
import { openSnapshots, type Snapshots } from '../../tasks/task-set.js';
import type { SuiteSettings } from '../settings.js';
import { readTasks } from './read.js';
import type { Task } from './task.js';

export interface Suite extends SuiteSettings {
  name: string;
  tasks: Task[];
  judge: JudgeSettings | undefined;
  snapshots: Snapshots;
}

/** Throws an `InputError` if the suite could not be run as it stands. */
export async function openSuite(config: Config, policy: Policy, name: string): Promise<Suite> {
  const settings = policy.gate.suites[name]!;
  const tasks = await readTasks(settings.file);
  const judge = policy.gate.judge ?? config.judge;
  const judged = tasks.find((task) => task.judge);
  if (judged && !judge) {
    throw new InputError(
      `${settings.file}: the task "${judged.id}" needs a judge; ` +
        `set url and model in policies.${policy.name}.gate.judge`,
    );
  }
  const snapshots = await openSnapshots(settings.file, tasks, 'gate', sandboxOf(config));
  return { ...settings, name, tasks, judge, snapshots };
}

export function runsCommands({ tasks }: Suite): boolean {
  return tasks.some((task) => task.command ?? task.feature);
}

// Simulated teams that ask for the same log lines, and want them written differently.
import type { Random } from '../../libs/model/random.js';
import type { Act } from '../agent/editor.js';
import { drawTask, type Pool, type Task } from '../agent/tasks.js';

/** By scope, the logger that the team wants. Each refuses the other's, and no request names one. */
export const LOGGERS = { web: 'console.log', platform: 'logger.debug' };

export type Team = keyof typeof LOGGERS;

export const TEAMS = Object.keys(LOGGERS) as Team[];

/** It is not told the team, so nothing in a prompt can give that away. */
export function drawLoggingTask(pool: Pool, random: Random): Task {
  for (;;) {
    const task = drawTask(pool, random);
    if (task.kind === 'log') return task;
  }
}

/** The team judges the convention alone: any edit that calls its logger will do. */
export function isWanted(team: Team, act: Act): boolean {
  return act.type === 'edit' && act.text.startsWith(`${LOGGERS[team]}(`);
}

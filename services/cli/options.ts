import { Command, InvalidArgumentError, Option } from 'commander';
import { duration } from '../../libs/config/duration.js';
import { parseTime } from '../../libs/events/time.js';
import type { Target } from './visit.js';

export const integer =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };

export const keyOption = (): Option =>
  new Option(
    '--key <key>',
    'its key, if it needs one; prefer ONPOLICY_KEY, which `ps` does not show',
  );

/** A command that talks to a pipeline, running or stopped. */
export const visiting = (name: string): Command =>
  new Command(name)
    .addOption(new Option('--url <url>', 'a running pipeline').conflicts('data'))
    .addOption(keyOption())
    .option('--data <dir>', "a pipeline's data folder");

export interface Operating extends Target {
  policy?: string;
  reason: string;
  json?: boolean;
}

/** A command whose act goes on the log. */
export const operating = (name: string): Command =>
  visiting(name)
    .option('--policy <name>', 'needed only where several could be meant')
    .option('--reason <text>', 'kept with the event', 'no reason was given')
    .option('--json', 'print JSON');

/** A command that works from the settings. */
export const configured = (name: string): Command =>
  new Command(name)
    .option('--config <file>', 'a YAML file of settings')
    .option('--data <dir>', 'where the embedded parts keep everything (default: .onpolicy)');

export function moment(text: string): number {
  const ago = duration.safeParse(text).data;
  const time = ago === undefined ? parseTime(text) : Date.now() - ago;
  if (time !== null) return time;
  throw new InvalidArgumentError(
    'It must be a time such as 2026-03-01T12:00Z, or an age such as 7d.',
  );
}

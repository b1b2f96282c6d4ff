#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { describeError, errorCode } from '../../libs/errors/errors.js';
import { packagePath } from '../../libs/package/paths.js';
import { commandsFor } from './commands.js';
import { addHelp } from './help.js';
import { note } from './terminal.js';

const { version, description } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as {
  version: string;
  description: string;
};
const program = new Command('onpolicy').description(description).version(version);

for (const command of await commandsFor(process.argv[2])) program.addCommand(command);
addHelp(program);

// A reader such as `head` may leave early, which is no failure.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  note(`onpolicy: ${describeError(error)}`);
  process.exitCode = 1;
}

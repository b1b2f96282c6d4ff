#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { describeError, errorCode } from '../../libs/errors/errors.js';
import { packagePath } from '../../libs/package/paths.js';
import { auditCommand } from './audit.js';
import { demoCommand } from './demo.js';
import { doctorCommand } from './doctor.js';
import { excludeCommand } from './exclude.js';
import { explainCommand } from './explain.js';
import { exportCommand } from './export.js';
import { followUpsCommand } from './follow-ups.js';
import { addHelp } from './help.js';
import { importCommand } from './import.js';
import { proposeCommand } from './propose.js';
import { pauseCommand, promoteCommand, resumeCommand, rollbackCommand } from './operate.js';
import { rebuildCommand } from './rebuild.js';
import { reportCommand } from './report.js';
import { rescoreCommand } from './rescore.js';
import { setupCommand } from './setup.js';
import { sqlCommand } from './sql.js';
import { startCommand } from './start.js';
import { statusCommand } from './status.js';
import { tailCommand } from './tail.js';
import { warmStartCommand } from './warm-start.js';
import { note } from './terminal.js';

const { version, description } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as {
  version: string;
  description: string;
};
const program = new Command('onpolicy').description(description).version(version);

const commands = [
  startCommand,
  demoCommand,
  importCommand,
  exportCommand,
  tailCommand,
  sqlCommand,
  statusCommand,
  reportCommand,
  proposeCommand,
  promoteCommand,
  rollbackCommand,
  pauseCommand,
  resumeCommand,
  excludeCommand,
  explainCommand,
  auditCommand,
  rescoreCommand,
  followUpsCommand,
  warmStartCommand,
  doctorCommand,
  setupCommand,
  rebuildCommand,
];
for (const command of commands) program.addCommand(command());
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

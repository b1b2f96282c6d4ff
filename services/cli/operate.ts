import type { Command } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import { policiesFor, type PolicyStatus } from '../../libs/operating/choice.js';
import { describeEvent, describeHold } from '../../libs/operating/describe.js';
import type { OperatorRequested } from '../../libs/records/types.js';
import { isForController, type Operation } from '../../libs/release/requests.js';
import { integer, operating, type Operating } from './options.js';
import { note, print, printJson } from './terminal.js';
import { visit } from './visit.js';

type Action = OperatorRequested['action'];
type Options = Operating & { checkpoint?: string; wait?: number };

const EXIT_CODES = { refused: 1, pending: 2 };

function operate(action: Action, options: Options): Promise<void> {
  const { policy, checkpoint, reason, wait, json } = options;
  return visit(
    options,
    action === 'rollback' ? 'roll_back' : 'read',
    async ({ client, running }) => {
      const { policies } = await client.status();
      const names = policy === undefined ? policiesFor(action, policies, checkpoint) : [policy];
      if (action === 'promote' && !running) {
        throw new InputError(
          'only a running pipeline can promote, since it must load the checkpoint',
        );
      }
      if (names.length === 0) note('No policy is paused, halted or held.');
      for (const name of names) {
        const operation = await client.operate(name, { action, checkpoint, reason, wait });
        const before = policies.find((one) => one.name === name);
        if (operation.outcome !== 'done') process.exitCode = EXIT_CODES[operation.outcome];
        if (json) printJson(operation);
        else if (operation.outcome === 'done') print(describeDone(operation, before));
        else note(`onpolicy: ${describeUndone(operation)}`);
      }
    },
  );
}

function describeDone({ request, answer, live }: Operation, before?: PolicyStatus): string {
  const { action, policy } = request;
  if (action === 'pause') {
    return `Paused ${policy}: no batch is sealed, and no candidate moves on by itself, until \`onpolicy resume\`.`;
  }
  if (action !== 'resume') return answer ? describeEvent(answer) : `${policy} serves ${live}.`;
  // The status lists no scope's policy.
  if (!before) return `Resumed ${policy}.`;
  const { holds } = before;
  if (holds.length === 0) return `${policy} was not paused, halted or held.`;
  return [`Resumed ${policy}.`, ...holds.map((hold) => `  It was ${describeHold(hold)}`)].join(
    '\n',
  );
}

function describeUndone({ request, outcome, answer }: Operation): string {
  const what = `the ${request.action === 'promote' ? 'promotion' : 'rollback'} of ${request.checkpoint}`;
  return outcome === 'pending'
    ? `${what} is on the log, but no controller has answered. Check that one runs: it will answer then`
    : `${what} was refused: ${answer && 'reason' in answer ? answer.reason : 'it is no longer the candidate'}`;
}

function command(action: Action, description: string, subject?: string): Command {
  const made = operating(action).description(description);
  if (!isForController(action)) return made.action((options: Options) => operate(action, options));
  return made
    .argument('[checkpoint]', `default: ${subject}`)
    .option('--checkpoint <name>', 'the same, as an option')
    .option('--wait <seconds>', "how long to wait for the controller's answer", integer(0, 60), 10)
    .action((given: string | undefined, options: Options) => {
      const { checkpoint = given } = options;
      if (given === undefined || given === checkpoint)
        return operate(action, { ...options, checkpoint });
      throw new InputError(`name one checkpoint, not both ${given} and ${checkpoint}`);
    });
}

export const promoteCommand = (): Command =>
  command('promote', 'give the candidate to everyone, or approve it', 'the candidate');
export const rollbackCommand = (): Command =>
  command(
    'rollback',
    'withdraw a checkpoint and its descendants',
    'the canary, or else the live one',
  );
export const pauseCommand = (): Command => command('pause', 'stop sealing and promoting');
export const resumeCommand = (): Command => command('resume', 'lift a pause, a halt or a hold');

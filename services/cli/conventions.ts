import { Argument, type Command } from 'commander';
import type { Client } from '../../libs/client/client.js';
import { checkPolicy } from '../../libs/client/policies.js';
import { markRequest, type ScopeConventions } from '../../libs/conventions/requests.js';
import type { Stored } from '../../libs/conventions/stored.js';
import { InputError } from '../../libs/errors/errors.js';
import { quote } from '../../libs/errors/spelling.js';
import { visiting } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

interface Options extends Target {
  policy?: string;
  scope?: string;
  deleted?: boolean;
  reason?: string;
  json?: boolean;
}

type Action = (typeof markRequest.shape.action.options)[number];

function conventions(
  action: Action | 'list',
  id: string | undefined,
  options: Options,
): Promise<void> {
  if (action === 'list' && id !== undefined) throw new InputError('list takes no id; try --scope');
  if (action !== 'list' && id === undefined) {
    throw new InputError(`${action} needs an id, which \`onpolicy conventions\` lists`);
  }
  return visit(options, 'read', async ({ client }) => {
    await checkPolicy(client, options.policy);
    if (action !== 'list') return mark(client, action, id!, options);
    const scopes = await client.conventions(options);
    if (options.json) printJson({ scopes });
    else report(scopes);
  });
}

async function mark(client: Client, action: Action, id: string, options: Options): Promise<void> {
  const scopes = await client.conventions({ ...options, deleted: true });
  const owner = scopes.find((scope) => scope.conventions.some((one) => one.id === id));
  if (!owner) throw new InputError(`there is no convention ${quote(id)}`);
  const marked = await client.markConvention(owner.policy, id, { action, reason: options.reason });
  if (options.json) printJson(marked);
  else print(`${id} of ${marked.scope} is now ${statusOf(marked)}: ${marked.text}`);
}

function report(scopes: ScopeConventions[]): void {
  if (scopes.length === 0) {
    print(
      "There are no conventions. They need a policy's `conventions`, and checks with three texts.",
    );
  }
  for (const [at, { policy, scope, conventions: own }] of scopes.entries()) {
    print(`${at > 0 ? '\n' : ''}${scope}, under ${policy}`);
    printTable(
      ['id', 'status', 'corrected', 'shown', 'held out', 'gain (95%)', 'convention'],
      own.map((one) => [
        one.id,
        statusOf(one),
        `${one.corrected} of ${one.occasions}`,
        one.shown,
        one.held_out,
        gainOf(one),
        `${one.language}: ${one.text}`,
      ]),
    );
  }
}

const statusOf = ({ status, retired_reason }: Stored): string =>
  status === 'retired' ? `retired (${retired_reason})` : status;

function gainOf({ gain, gain_low, gain_high }: Stored): string {
  if (gain === null) return '-';
  return `${gain.toFixed(3)} (${gain_low!.toFixed(3)} to ${gain_high!.toFixed(3)})`;
}

export function conventionsCommand(): Command {
  const actions = ['list', ...markRequest.shape.action.options];
  return visiting('conventions')
    .description('list, pin and delete what scopes have learned from corrections')
    .addArgument(new Argument('[action]', 'what to do').choices(actions).default('list'))
    .argument('[id]', 'the convention to pin, unpin or delete')
    .option('--policy <name>', "only this policy's")
    .option('--scope <scope>', "only this scope's")
    .option('--deleted', 'list deleted ones too')
    .option('--reason <text>', 'kept with a pin or a deletion')
    .option('--json', 'print JSON')
    .action(conventions);
}

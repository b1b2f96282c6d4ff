import type { Command } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import { COUNTED, type Forgotten } from '../../libs/forgetting/request.js';
import { counted } from '../../libs/text/numbers.js';
import { visiting } from './options.js';
import { note, print, printJson, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

interface Options extends Target {
  user?: string[];
  scope?: string[];
  conversation?: string[];
  dryRun?: boolean;
  json?: boolean;
}

const MOST_NAMED = 10;

const iso = (time: number): string => new Date(time).toISOString();

function forget(options: Options): Promise<void> {
  const { user = [], scope = [], conversation = [], dryRun: dry_run = false } = options;
  const given = [...user, ...scope, ...conversation];
  if (given.length !== 1 || given[0] === '') {
    throw new InputError('give exactly one --user, --scope or --conversation, which is not empty');
  }
  const request = { user_id: user[0], scope: scope[0], conversation_id: conversation[0], dry_run };
  return visit(options, 'read', async ({ client, running }) => {
    const forgotten = await client.forget(request);
    if (!forgotten.matched) warn(forgotten);
    if (!running && !dry_run && forgotten.removed.batches > 0) {
      note(
        'If the artifacts lie outside the data folder, the next start deletes the batches there.',
      );
    }
    if (options.json) printJson(forgotten);
    else if (forgotten.matched || forgotten.forgotten_before) report(forgotten);
    warnOfRelated(forgotten);
  });
}

function warnOfRelated({ kind, related }: Forgotten): void {
  if (related.length === 0) return;
  note(
    kind === 'scope'
      ? 'Warning: the scopes below this one stay. To forget one, name it with --scope:'
      : 'Warning: keys with a scope sent this id, which is stored under their prefix and stays. ' +
          'To forget one, name it with --conversation:',
  );
  for (const name of related.slice(0, MOST_NAMED)) note(`  ${name}`);
  if (related.length > MOST_NAMED)
    note(`  and ${related.length - MOST_NAMED} more, which --json lists`);
}

function warn({ kind, forgotten_before }: Forgotten): void {
  note(
    forgotten_before
      ? `Nothing matched: this ${kind} was already forgotten at ${iso(forgotten_before)}.`
      : `Warning: nothing matched this ${kind}. Check its spelling, which must be exact.`,
  );
}

function report(forgotten: Forgotten): void {
  const { kind, dry_run, matched, removed, scopes, batches, log_expires_at } = forgotten;
  if (matched) {
    print(`${dry_run ? 'Would remove' : 'Removed'}, of this ${kind}:\n`);
    printTable(
      ['what', 'count'],
      COUNTED.map((name) => [name.replace('_', ' '), removed[name]]),
    );
    print();
    if (kind === 'user' && scopes > 1) print(`This id stands in ${scopes} scopes, and all count.`);
  }
  for (const { batch_id } of batches.filter(({ abandoned }) => abandoned)) {
    print(`${dry_run ? 'Would abandon' : 'Abandoned'} ${batch_id}, which awaited its trainer.`);
  }
  print(`The log's copy ${dry_run ? 'would expire' : 'expires'} by ${iso(log_expires_at)}.`);
  reportCheckpoints(forgotten);
}

function reportCheckpoints({ checkpoints }: Forgotten): void {
  if (checkpoints.length === 0) {
    print('No checkpoint has learned from it.');
    return;
  }
  const learners = counted(checkpoints.length, 'checkpoint');
  print(`${learners} learned from it, or descend from one that did. Their weights stay:\n`);
  printTable(
    ['checkpoint', 'its own episodes', 'role', 'serves', ''],
    checkpoints.map(({ checkpoint, episodes, role, serves, own_adapter }) => [
      ...[checkpoint, episodes, role, serves ? 'yes' : 'no'],
      own_adapter ? "the scope's own adapter" : '',
    ]),
  );
  const standing = checkpoints.filter(({ role }) => role !== 'retired');
  if (standing.length > 0) print('\nTo be rid of them:');
  for (const policy of new Set(standing.map((one) => one.policy))) {
    const oldest = standing.find((one) => one.policy === policy)!;
    print(`  onpolicy rollback --policy ${policy} ${oldest.checkpoint}`);
  }
}

/** Otherwise a repeated flag would silently drop all but its last value. */
const gather = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function forgetCommand(): Command {
  return visiting('forget')
    .description(
      "remove a user's or a scope's conversations for good, and say what learned from them",
    )
    .option('--user <id>', 'every conversation with an event of this user', gather)
    .option('--scope <name>', 'every conversation with an event of exactly this scope', gather)
    .option('--conversation <id>', 'one conversation', gather)
    .option('--dry-run', 'say what it would remove')
    .option('--json', 'print JSON')
    .action(forget);
}

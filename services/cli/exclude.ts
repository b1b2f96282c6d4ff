import type { Command } from 'commander';
import type { Client } from '../../libs/client/client.js';
import { checkPolicy } from '../../libs/client/policies.js';
import { InputError } from '../../libs/errors/errors.js';
import { onlyOf, type PolicyStatus } from '../../libs/operating/choice.js';
import type { Exclusion } from '../../libs/operating/exclusion.js';
import { sum } from '../../libs/stats/sum.js';
import { counted } from '../../libs/text/numbers.js';
import { moment, operating, type Operating } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { visit } from './visit.js';

type Options = Operating & { since?: number; until?: number; dryRun?: boolean };

const NO_PERIOD = 'no outage holds the release, so give the period with --since and --until';

function exclude(options: Options): Promise<void> {
  const { reason, dryRun: dry_run = false } = options;
  if (options.since === undefined) {
    // The period of a hold is taken whole or not at all: an exclusion cannot be undone.
    if (options.until !== undefined) throw new InputError('--until needs --since');
  } else if (options.since >= (options.until ?? Date.now())) {
    throw new InputError('--since must be before --until, which is now unless it is given');
  }
  return visit(options, 'read', async ({ client }) => {
    await checkPolicy(client, options.policy);
    await client.settle();
    const { policies } = await client.status();
    const policy = options.policy ?? (await choosePolicy(client, policies, options));
    const held =
      options.since === undefined && policies.find(({ name }) => name === policy)?.outage;
    const [since, until] = held
      ? [held.arrived_from, held.arrived_until]
      : [options.since, options.until ?? Date.now()];
    if (since === undefined) throw new InputError(NO_PERIOD);

    const exclusion = await client.exclude(policy, { since, until, reason, dry_run });
    await client.settle();
    if (options.json) printJson(exclusion);
    else report(exclusion, dry_run);
  });
}

/** The one that an outage holds or, given a period, the one that has episodes in it. */
async function choosePolicy(
  client: Client,
  policies: PolicyStatus[],
  options: Options,
): Promise<string> {
  const { since, until = Date.now() } = options;
  if (since === undefined)
    return onlyOf(
      policies.filter((p) => p.outage).map((p) => p.name),
      NO_PERIOD,
    );
  const rows = await client.rows<{ policy: string }>(
    `SELECT DISTINCT policy FROM episode_rewards
     WHERE toUnixTimestamp64Milli(arrived_at) BETWEEN ${since} AND ${until - 1} ORDER BY policy`,
  );
  const none =
    'no closed episode arrived in that period; to exclude it all the same, give --policy';
  return onlyOf(
    rows.map(({ policy }) => policy),
    none,
  );
}

function report({ period, episodes, checkpoints, abandoned }: Exclusion, isDryRun: boolean): void {
  const { policy, arrived_from, arrived_until } = period;
  const [since, until] = [arrived_from, arrived_until].map((time) => new Date(time).toISOString());
  const what = `${counted(episodes, 'episode')} of ${policy}, from ${since} to ${until}`;
  print(`${isDryRun ? 'Would exclude' : 'Excluded'} ${what}.`);
  if (abandoned)
    print(`${isDryRun ? 'Would abandon' : 'Abandoned'} ${abandoned}, which holds some.`);
  if (checkpoints.length === 0) {
    print('No checkpoint has learned from the period.');
    return;
  }

  const trained = counted(sum(checkpoints.map((one) => one.episodes)), 'episode');
  print(`Training has already taken ${trained} of the period.`);
  print('These checkpoints have learned from it, or descend from one that has:\n');
  printTable(
    ['checkpoint', 'its own episodes', 'role', 'serves'],
    checkpoints.map((one) => [one.checkpoint, one.episodes, one.role, one.serves ? 'yes' : 'no']),
  );
  const oldest = checkpoints.find(({ role }) => role !== 'retired');
  if (oldest)
    print(`\nTo be rid of them: onpolicy rollback --policy ${policy} ${oldest.checkpoint}`);
}

export function excludeCommand(): Command {
  return operating('exclude')
    .description('take a period out of training, and name the checkpoints that learned from it')
    .option(
      '--since <time>',
      'a time, or an age such as 2h (default: the period of the hold)',
      moment,
    )
    .option('--until <time>', 'a time or an age (default: now)', moment)
    .option('--dry-run', 'say what it would do')
    .action(exclude);
}

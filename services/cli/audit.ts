import type { Command } from 'commander';
import { audit, type Audit } from '../../libs/audit/audit.js';
import { ENOUGH_EPISODES } from '../../libs/audit/evidence.js';
import { DESCRIPTIONS } from '../../libs/audit/wording.js';
import { checkPolicy } from '../../libs/client/policies.js';
import { definitionsOf } from '../../libs/history/requests.js';
import { signed } from '../../libs/text/numbers.js';
import { configOf } from './configured.js';
import { subjectsOf, targetOf, tryingDefinitions, type DefinitionOptions } from './definitions.js';
import { integer } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { NoPipeline, visit } from './visit.js';

type AuditOptions = DefinitionOptions & { episodes?: number };

async function run(options: AuditOptions): Promise<void> {
  const policies = await auditsOf(options);
  if (options.json) printJson({ policies });
  else policies.forEach(show);
  if (policies.some(({ passes }) => !passes)) process.exitCode = 1;
}

async function auditsOf(options: AuditOptions): Promise<Audit[]> {
  const subjects = subjectsOf(options);
  const audits: Audit[] = [];
  try {
    await visit(targetOf(options), 'read', async ({ client }) => {
      for (const subject of subjects) {
        audits.push(...(await client.audit({ ...subject, episodes: options.episodes })));
      }
      // A configuration may bring a policy that is new. Any other with no episodes may be a slip.
      if (options.config === undefined && audits[0]!.episodes === 0) {
        await checkPolicy(client, options.policy);
      }
    });
    return audits;
  } catch (error) {
    // A definition can be checked before anything has run under it.
    if (!(error instanceof NoPipeline) || options.data !== undefined) throw error;
    const { policies } = configOf(options);
    const definitions = subjects.flatMap((subject) => definitionsOf(subject, policies));
    return definitions.map((definition) => audit(definition.policy, definition));
  }
}

function show(result: Audit, index: number): void {
  const { policy, reward_version, passes, episodes, verdicts, warnings } = result;
  const basis = episodes === 0 ? 'on paper alone' : `on paper and on ${episodes} recent episodes`;
  if (index > 0) print();
  print(`${policy} (${reward_version}) ${passes ? 'passes' : 'FAILS'}, ${basis}.\n`);
  printTable(
    ['shortcut', 'pays', 'earns', 'attempt', 'gain', 'break-even', 'gain in real episodes'],
    verdicts.map(({ shortcut, pays, earns, attempt_earns, gain, break_even, observed }) => [
      DESCRIPTIONS[shortcut],
      pays ? 'YES' : 'no',
      ...[earns, attempt_earns, gain].map((value) => signed(value, 2)),
      `${Math.round(100 * break_even)}%`,
      observed
        ? `${signed(observed.gain, 2)} ± ${observed.margin.toFixed(2)} (${observed.episodes} against ${observed.attempts})`
        : `unknown: needs ${ENOUGH_EPISODES} of each`,
    ]),
  );
  const lines = [
    ...result.failures.map((failure) => `Failure: ${failure}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
  if (result.harmless_edit_size !== null) {
    lines.push(
      `Limit: an edit that does nothing pays from ${result.harmless_edit_size} characters, ` +
        'if users neither revert it nor complain.',
    );
  }
  if (lines.length > 0) print(`\n${lines.join('\n')}`);
}

export function auditCommand(): Command {
  return tryingDefinitions('audit')
    .description('check that no shortcut pays better than an honest attempt; exits 1 if one does')
    .option(
      '--episodes <n>',
      'how many of the newest to read (default: 10000)',
      integer(1, 100_000),
    )
    .action(run);
}

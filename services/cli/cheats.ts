import type { Command } from 'commander';
import { reportCheats, type CheatReport, type Selection } from '../../libs/cheating/report.js';
import { checkPolicy } from '../../libs/client/policies.js';
import { moment, visiting } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

const KINDS = ['history', 'cache', 'build', 'copy', 'tests'] as const;
const SHOWN = 20;
const EVIDENCE_CHARACTERS = 80;

function run({
  policy,
  since,
  json,
  ...target
}: Target & Selection & { json?: boolean }): Promise<void> {
  return visit(target, 'read', async ({ client }) => {
    await checkPolicy(client, policy);
    const report = await reportCheats(client, { policy, since });
    if (json) printJson(report);
    else show(report);
  });
}

function show({ checkpoints, calls }: CheatReport): void {
  if (checkpoints.length === 0) {
    print('No closed episode has a tool call with its input.');
    return;
  }
  printTable(
    ['policy', 'checkpoint', 'calls', ...KINDS],
    checkpoints.map(({ policy, checkpoint, calls, flagged }) => [
      ...[policy, checkpoint, calls],
      ...KINDS.map((kind) => flagged[kind] ?? 0),
    ]),
  );
  if (calls.length === 0) return;
  // Changing a test is the commonest, and the likeliest to have been asked for.
  const first = calls.toSorted((a, b) => Number(a.kind === 'tests') - Number(b.kind === 'tests'));
  print();
  printTable(
    ['episode', 'kind', 'evidence'],
    first
      .slice(0, SHOWN)
      .map(({ episode_id, kind, evidence }) => [
        ...[episode_id, kind],
        evidence.replace(/\s+/g, ' ').slice(0, EVIDENCE_CHARACTERS),
      ]),
  );
  if (calls.length > SHOWN) print(`and ${calls.length - SHOWN} more, which --json lists`);
  print(
    '\nA user may have asked for any of these. Look for a rate that rises between checkpoints.',
  );
}

export function cheatsCommand(): Command {
  return visiting('cheats')
    .description('report tool calls that read history, caches or builds, or that change tests')
    .option('--policy <name>', 'only this policy')
    .option('--since <time>', 'only episodes that arrived from then', moment)
    .option('--json', 'print JSON')
    .action(run);
}

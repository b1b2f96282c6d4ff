import type { Command } from 'commander';
import type { Report } from '../../libs/canary/report.js';
import { isScopePolicy } from '../../libs/scopes/names.js';
import { percent } from '../../libs/text/numbers.js';
import { printComparisons } from './comparisons.js';
import { moment, visiting } from './options.js';
import { print, printJson } from './terminal.js';
import { visit, type Target } from './visit.js';

interface ReportOptions extends Target {
  policy?: string;
  since?: number;
  fixed?: boolean;
  json?: boolean;
}

function run({ policy, since, fixed, json, ...target }: ReportOptions): Promise<void> {
  return visit(target, 'read', async ({ client }) => {
    const names = policy ? [policy] : (await client.status()).policies.map(({ name }) => name);
    const request = { since, interval: fixed ? 'fixed' : 'sequential' } as const;
    const policies = await Promise.all(names.map((name) => client.report(name, request)));
    if (json) {
      printJson({ policies });
      return;
    }
    const compared = policies.filter(({ canary, holdback }) => canary ?? holdback);
    if (compared.length === 0) {
      print(`No canary or holdback runs in ${names.join(' or ')}.`);
      return;
    }
    compared.forEach(show);
    print(
      `Each interval is a 95% one, for ${fixed ? 'one look that was planned' : 'any number of looks'}.`,
    );
  });
}

const iso = (time: number): string => new Date(time).toISOString();

function show({ policy, live, unit, canary, holdback }: Report): void {
  if (canary) {
    const { checkpoint, stage, stages, share, deadline, standing } = canary;
    print(
      `${checkpoint} serves ${percent(share)} of ${unit}s beside ${live}, in stage ${stage} of ` +
        `${stages}, until ${iso(deadline)} at most.\nSo far: ${standing}.\n`,
    );
    printComparisons(canary.comparisons);
    print();
  }
  if (holdback) {
    print(
      `${policy} against the ${percent(holdback.share)} of ${unit}s who stay on ${isScopePolicy(policy) ? 'the shared checkpoint' : 'the base model'}, ` +
        `since ${iso(holdback.since)}:\n`,
    );
    printComparisons(holdback.comparisons);
    if (holdback.mismatch) print(`\nDo not trust this table. There is a ${holdback.mismatch}.`);
    print();
  }
}

export function reportCommand(): Command {
  return visiting('report')
    .description("show the canary's table, and the total gain over the holdback")
    .option('--policy <name>', 'only this policy')
    .option('--since <time>', 'count the gain from then (default: the last promotion)', moment)
    .option('--fixed', 'narrower intervals, which hold for one look that was planned ahead')
    .option('--json', 'print JSON')
    .action(run);
}

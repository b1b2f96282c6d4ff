import { type Command } from 'commander';
import type { Status } from '../../libs/client/client.js';
import { formatDuration } from '../../libs/config/duration.js';
import {
  RECENT_EXCLUSIONS,
  warnOfLittleTrainable,
  type Exclusions,
} from '../../libs/doctor/trainable-share.js';
import { GROUPS, lagOf } from '../../libs/log/lag.js';
import { sum } from '../../libs/stats/sum.js';
import { visiting } from './options.js';
import { print, printable, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

interface LedgerRow {
  policy: string;
  status: string;
  excluded_reason: string | null;
  episodes: number;
}

interface Strays {
  late_events: number;
  orphaned_signals: number;
  dead_letters: number;
}

const STRAYS = `
  SELECT countIf(outcome = 'late') AS late_events, countIf(outcome = 'orphaned') AS orphaned_signals,
         (SELECT count() FROM dead_letters) AS dead_letters
  FROM placements`;

const STATUSES = ['pending', 'ready', 'trained', 'excluded'];

function status(options: Target & { json?: boolean }): Promise<void> {
  return visit(options, 'read', async ({ client, running, where }) => {
    const pipeline = await client.status();
    const ledger = await client.rows<LedgerRow>('SELECT * FROM ledger ORDER BY ALL');
    const strays = (await client.rows<Strays>(STRAYS))[0]!;
    const lag: Record<string, number> = {};
    for (const group of GROUPS) {
      lag[group] = sum((await client.offsets(group)).map(lagOf));
    }
    // A stopped pipeline was opened without its model, so its modes are not known.
    const policies = pipeline.policies.map((p) => ({ ...p, mode: running ? p.mode : null }));
    const exclusions = await client.rows<Exclusions>(RECENT_EXCLUSIONS);
    const warnings = [
      ...pipeline.policies.flatMap(warnOfTraining),
      ...policies.flatMap((policy) => warnOfLittleTrainable(policy, exclusions) ?? []),
    ];
    if (options.json) {
      print(JSON.stringify({ running, ...pipeline, policies, ledger, ...strays, lag, warnings }));
      return;
    }

    const count = (policy: string, wanted: string): number =>
      sum(ledger.filter((r) => r.policy === policy && r.status === wanted).map((r) => r.episodes));
    print(
      running
        ? `Running at ${where}, with ${pipeline.model ?? 'no model'}`
        : `Stopped, in ${where}`,
    );
    print();
    // A policy that has left the configuration keeps its episodes.
    const names = new Set([
      ...policies.map(({ name }) => name),
      ...ledger.map((row) => row.policy),
    ]);
    printTable(
      ['policy', 'reward', 'window', 'mode', 'live', 'phase', ...STATUSES],
      [...names].map((name) => {
        const policy = policies.find((candidate) => candidate.name === name);
        const { reward, window_ms, mode, live, phase } = policy ?? {};
        const settings = [reward, window_ms && formatDuration(window_ms), mode, live];
        return [
          ...[name, ...settings, mode === 'observe' ? null : phase].map((cell) => cell ?? '-'),
          ...STATUSES.map((wanted) => count(name, wanted)),
        ];
      }),
    );
    const excluded = ledger.filter((row) => row.excluded_reason !== null);
    if (excluded.length > 0) {
      print();
      printTable(
        ['policy', 'excluded from training', 'episodes'],
        excluded.map((row) => [row.policy, row.excluded_reason!, row.episodes]),
      );
    }
    print();
    print(listOf({ ...strays, unrecorded_inferences: pipeline.unrecorded_inferences }));
    print(`lag in records: ${listOf(lag)}`);
    for (const warning of warnings) print(`\nwarning: ${printable(warning)}`);
  });
}

function warnOfTraining({ name, failure, halted }: Status['policies'][number]): string[] {
  return [
    failure && `${failure.batch_id} was not trained: ${failure.reason}`,
    halted === null ? null : `the training of ${name} is halted: ${halted}`,
  ].filter((warning) => warning !== null);
}

function listOf(counts: Record<string, number>): string {
  return Object.entries(counts)
    .map(([name, count]) => `${name.replaceAll('_', ' ')} ${count}`)
    .join(', ');
}

export function statusCommand(): Command {
  return visiting('status')
    .description('show the policies, the ledger and the lag')
    .option('--json', 'print JSON')
    .action(status);
}

import type { Command } from 'commander';
import type { Client, Status } from '../../libs/client/client.js';
import { formatDuration } from '../../libs/config/duration.js';
import { countOf } from '../../libs/console/ledger.js';
import {
  LEDGER,
  STATUSES,
  STRAYS,
  type LedgerRow,
  type Strays,
} from '../../libs/console/queries.js';
import { foldScopes } from '../../libs/console/scope-policies.js';
import { gatherScopes, type ScopeRow } from '../../libs/console/scopes.js';
import {
  RECENT_EXCLUSIONS,
  warnOfLittleTrainable,
  type Exclusions,
} from '../../libs/doctor/trainable-share.js';
import { describeError } from '../../libs/errors/errors.js';
import { GROUPS, lagOf } from '../../libs/log/lag.js';
import type { PolicyStatus } from '../../libs/operating/choice.js';
import { describeHold } from '../../libs/operating/describe.js';
import type { Standing } from '../../libs/operating/standing.js';
import { sum } from '../../libs/stats/sum.js';
import { rounded } from '../../libs/text/numbers.js';
import { visiting } from './options.js';
import { printScopes, warnOfScopes } from './status-scopes.js';
import { print, printJson, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

interface Reading {
  pipeline: Status;
  /** A stopped pipeline was opened without its model, so its modes are not known. */
  policies: (Omit<PolicyStatus, 'mode'> & { mode: PolicyStatus['mode'] | null })[];
  ledger: LedgerRow[];
  strays: Strays;
  /** These two are null when they could not be read. Without a step for scopes, there are none. */
  lag: Record<string, number> | null;
  scopes?: ScopeRow[] | null;
  warnings: string[];
}

function status(options: Target & { json?: boolean }): Promise<void> {
  return visit(options, 'read', async ({ client, running, where }) => {
    const reading = await read(client, running);
    const { pipeline, policies, ledger, strays, lag, scopes, warnings } = reading;
    if (lag === null || scopes === null) process.exitCode = 1;
    if (options.json) {
      printJson({ running, ...pipeline, policies, ledger, ...strays, lag, scopes, warnings });
      return;
    }
    const model = pipeline.model ?? 'no model';
    print(running ? `Running at ${where}, with ${model}\n` : `Stopped, in ${where}\n`);
    show(reading);
  });
}

async function read(client: Client, running: boolean): Promise<Reading> {
  const pipeline = await client.status();
  const ledger = await client.rows<LedgerRow>(LEDGER);
  const strays = (await client.rows<Strays>(STRAYS))[0]!;
  const outages: string[] = [];
  const unknown = (what: string) => (error: unknown) => {
    outages.push(`${what}: ${describeError(error)}`);
    return null;
  };
  const lag = await lagsOf(client).catch(unknown('the lag is unknown, and the rest may be behind'));
  const policies = pipeline.policies.map((policy) =>
    running ? policy : { ...policy, mode: null, waiting_for: null },
  );
  const exclusions = await client.rows<Exclusions>(RECENT_EXCLUSIONS);
  // A gateway from before scopes names no step, and so is asked for none.
  const scopes = policies.some(({ per_scope }) => per_scope)
    ? await gatherScopes(policies, client).catch(unknown('the scopes are unknown'))
    : undefined;
  if (!running) for (const { adapter } of scopes ?? []) if (adapter) adapter.waiting_for = null;
  const warnings = [
    ...outages,
    ...pipeline.policies.flatMap(warnOfTraining),
    ...policies.flatMap((policy) => warnOfLittleTrainable(policy, exclusions) ?? []),
    ...warnOfScopes(scopes ?? []),
  ];
  return { pipeline, policies, ledger, strays, lag, scopes, warnings };
}

function show({ pipeline, policies, ledger, strays, lag, scopes, warnings }: Reading): void {
  const folded = foldScopes(ledger);
  printPolicies(policies, folded);
  const releases = policies.flatMap(describeRelease);
  if (releases.length > 0) print(`\n${releases.join('\n')}`);
  const excluded = folded.filter((row) => row.excluded_reason !== null);
  if (excluded.length > 0) {
    print();
    printTable(
      ['policy', 'excluded from training', 'episodes'],
      excluded.map((row) => [row.policy, row.excluded_reason!, row.episodes]),
    );
  }
  if (scopes) printScopes(scopes, pipeline.policies);
  print();
  print(listOf({ ...strays, unrecorded_inferences: pipeline.unrecorded_inferences }));
  if (lag) print(`lag in records: ${listOf(lag)}`);
  for (const warning of warnings) print(`\nwarning: ${warning}`);
}

function printPolicies(policies: Reading['policies'], ledger: LedgerRow[]): void {
  // A policy that has left the configuration keeps its episodes.
  const names = new Set([...policies.map(({ name }) => name), ...ledger.map((row) => row.policy)]);
  printTable(
    ['policy', 'reward', 'window', 'mode', 'live', 'phase', ...STATUSES],
    [...names].map((name) => {
      const policy = policies.find((candidate) => candidate.name === name);
      const { reward, window_ms, mode, live, phase } = policy ?? {};
      const settings = [reward, window_ms && formatDuration(window_ms), mode, live];
      return [
        ...[name, ...settings, mode === 'observe' ? null : phase].map((cell) => cell ?? '-'),
        ...STATUSES.map((wanted) => countOf(ledger, name, wanted)),
      ];
    }),
  );
}

async function lagsOf(client: Client): Promise<Record<string, number>> {
  const lag: Record<string, number> = {};
  for (const group of GROUPS) lag[group] = sum((await client.offsets(group)).map(lagOf));
  return lag;
}

function describeRelease({ name, candidate, waiting_for }: Standing & { name: string }): string[] {
  const lines = waiting_for === null ? [] : [`${name} waits for ${waiting_for}`];
  if (!candidate) return lines;
  const { checkpoint, stage, stages, share, deadline } = candidate;
  const canary =
    deadline === null
      ? 'it serves nobody yet'
      : `stage ${stage} of ${stages}, share ${rounded(100 * share)}%, time limit ${new Date(deadline).toISOString()}`;
  return [`${name} has the candidate ${checkpoint}: ${canary}`, ...lines];
}

function warnOfTraining({ name, failure, holds }: PolicyStatus): string[] {
  return [
    ...(failure ? [`${failure.batch_id} was not trained: ${failure.reason}`] : []),
    ...holds.map((hold) => `the training of ${name} is ${describeHold(hold)}`),
  ];
}

function listOf(counts: Record<string, number>): string {
  return Object.entries(counts)
    .map(([name, count]) => `${name.replaceAll('_', ' ')} ${count}`)
    .join(', ');
}

export function statusCommand(): Command {
  return visiting('status')
    .description('show the policies, their releases, the ledger, the scopes and the lag')
    .option('--json', 'print JSON')
    .action(status);
}

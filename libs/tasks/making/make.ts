import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Config } from '../../config/config.js';
import { replaceFile } from '../../model/files.js';
import { allEnded } from '../../processes/all-ended.js';
import { draw } from '../../release/assignment.js';
import { sandboxOf } from '../../sandbox/configured.js';
import { SIDES, SNAPSHOTS, type Side } from '../feature.js';
import { manifestFile, Snapshot } from '../snapshot.js';
import { fingerprintOf, squeezed } from './answer-search.js';
import { baselineOf } from './baseline.js';
import { candidatesOf, type Candidate } from './candidates.js';
import { copyClean } from './clean-copy.js';
import { findLeaks } from './leaks.js';
import { checkedOrder, type Order } from './order.js';
import { Sides } from './sides.js';
import { reportingCommand } from './test-command.js';
import { validate, type Flaw } from './validate.js';
import { wordingOf } from './wording.js';

export type { Order };

export type Rejection = Flaw | 'too_small' | 'answer_found' | 'both_sides';

export interface Made {
  command: string;
  tests: number;
  flaky_tests: string[];
  failing_tests: string[];
  unparsed: { path: string; cause: string }[];
  functions: number;
  gate: number;
  train: number;
  /** `found_in` is where the answer was. */
  rejected: { id: string; reason: Rejection; found_in?: string }[];
}

export interface Watcher {
  signal: AbortSignal;
  onProgress?: (tried: number, total: number, kept: number) => void;
}

/** An attempt's tests may take this much longer than the original's, on a busy machine. */
const SLACK = 10;
const LEAST_TIMEOUT_MS = 30_000;

/** Writes a repository's tasks into `out`. What was there stays as it was unless some are made. */
export async function makeTasks(given: Order, config: Config, watcher: Watcher): Promise<Made> {
  const order = checkedOrder(given);
  const { repository, out } = order;
  const sandbox = sandboxOf(config, [repository, join(out, SNAPSHOTS)]);
  await sandbox.check(watcher.signal);
  const sidesFile = join(out, 'sides.json');
  const sides = await Sides.open(sidesFile, order.gateShare);
  await mkdir(join(out, SNAPSHOTS), { recursive: true });
  // A new one each time, since a running evaluator still uses the last.
  const folder = await mkdtemp(join(out, SNAPSHOTS, `${new Date().toISOString().slice(0, 10)}-`));
  let isUsed = false;
  try {
    const command = await reportingCommand(order.test, repository);
    const copied = await copyClean(repository, folder, order.keep);
    const draft = {
      command,
      timeout_ms: order.timeout,
      tests: [],
      tolerated: 0,
      repository,
      ...copied,
    };
    const baseline = await baselineOf(new Snapshot(folder, draft, sandbox), watcher.signal);
    const timeout_ms = Math.max(LEAST_TIMEOUT_MS, Math.ceil(SLACK * baseline.slowestMs));
    const manifest = { ...draft, timeout_ms, tests: baseline.tests, tolerated: baseline.tolerated };
    const snapshot = new Snapshot(folder, manifest, sandbox);

    const made: Made = {
      command,
      tests: baseline.tests.length,
      flaky_tests: baseline.flaky,
      failing_tests: baseline.failing,
      unparsed: [],
      functions: 0,
      gate: 0,
      train: 0,
      rejected: [],
    };
    const worthTrying = await screen(snapshot, order, made, watcher.signal);
    const lines: Record<Side, string[]> = { gate: [], train: [] };
    for (const [candidate, fails] of await tryEach(snapshot, worthTrying, order, made, watcher)) {
      const { id, answer, text, ...body } = candidate;
      const fingerprint = fingerprintOf(answer);
      const side = sides.assign({ name: body.name, fingerprint });
      if (!side) {
        made.rejected.push({ id, reason: 'both_sides' });
        continue;
      }
      const feature = { snapshot: relative(out, folder), ...body, side, fingerprint, fails };
      const task = { id, ...wordingOf(order.form, feature, text), feature };
      made[side] = lines[side].push(`${JSON.stringify(task)}\n`);
    }
    made.rejected.sort((a, b) => (a.id < b.id ? -1 : 1));
    if (made.gate + made.train === 0) return made;

    await writeFile(manifestFile(folder), JSON.stringify(manifest));
    isUsed = true;
    // First, so that no task exists whose side is not remembered.
    await replaceFile(sidesFile, `${JSON.stringify(sides, null, 2)}\n`);
    for (const side of SIDES) await replaceFile(join(out, `${side}.jsonl`), lines[side].join(''));
    return made;
  } finally {
    if (!isUsed) await rm(folder, { recursive: true, force: true });
  }
}

/** The checks that need no run of the tests. The order is mixed, so that a limit favours no file. */
async function screen(
  snapshot: Snapshot,
  { only, minSize }: Order,
  made: Made,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const all = await candidatesOf(snapshot, only, (path, cause) =>
    made.unparsed.push({ path, cause }),
  );
  made.functions = all.length;
  const leaks = await findLeaks(snapshot, all, signal);
  const left: Candidate[] = [];
  for (const candidate of all) {
    const [{ id, answer }, found_in] = [candidate, leaks.get(candidate)];
    if (squeezed(answer).length < minSize) made.rejected.push({ id, reason: 'too_small' });
    else if (found_in) made.rejected.push({ id, reason: 'answer_found', found_in });
    else left.push(candidate);
  }
  return left.sort((a, b) => draw('order', a.id) - draw('order', b.id));
}

/** The first valid candidates, each with the tests that need it. */
async function tryEach(
  snapshot: Snapshot,
  candidates: Candidate[],
  { jobs, limit = Infinity }: Order,
  made: Made,
  { signal, onProgress }: Watcher,
): Promise<[Candidate, string[]][]> {
  const valid = new Map<Candidate, string[]>();
  const left = candidates.toReversed();
  let tried = 0;
  const work = async (): Promise<void> => {
    for (let next; valid.size < limit && (next = left.pop());) {
      const result = await validate(snapshot, next, signal);
      if (Array.isArray(result)) valid.set(next, result);
      else made.rejected.push({ id: next.id, reason: result });
      onProgress?.(++tried, candidates.length, valid.size);
    }
  };
  await allEnded(Array.from({ length: jobs }, () => work().finally(() => (left.length = 0))));
  const kept = candidates.filter((each) => valid.has(each)).slice(0, limit);
  return kept.sort((a, b) => (a.id < b.id ? -1 : 1)).map((each) => [each, valid.get(each)!]);
}

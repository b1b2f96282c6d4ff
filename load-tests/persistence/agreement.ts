import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findFiles } from '../../libs/importers/files.js';
import { Import } from '../../libs/importers/import.js';
import { Git } from '../../libs/importers/repository/git.js';
import { mean } from '../../libs/stats/mean.js';
import { sum } from '../../libs/stats/sum.js';
import { readCommits, REPLAYS, type Commit } from './replay.js';

/** How much of a commit is left, and of how much. */
interface Kept {
  kept: number;
  size: number;
}

/** Figures in percent, over the commits that added a line and whose change could be measured. */
export interface Agreement {
  measure: string;
  commits: number;
  /** With each commit weighted by its size. */
  overall: number;
  /** With each commit counting the same, as episodes do in the import's table. */
  mean: number;
  /** The mean distance from the first measure on one commit, in points. */
  distance: number;
  /** What `overall` is a share of: lines for blame, and characters for onpolicy. */
  size: number;
}

/** Imports a repository's own commits as edits, and compares their persistence with `git blame`. */
export async function compareWithBlame(folder: string): Promise<Agreement[]> {
  const git = await Git.open(folder);
  const commits = await readCommits(git);
  const { ofOwn, ofDiff } = await blame(git, commits);
  const measures = new Map([
    ['blame, of the lines that it first gave the commit', ofOwn],
    ["blame, of the lines that the commit's diff adds", ofDiff],
  ]);
  for (const [format, replay] of Object.entries(REPLAYS)) {
    measures.set(`onpolicy, replayed as ${format}`, await importCommits(git, commits, replay));
  }
  const hashes = [...ofOwn.keys()].filter((hash) =>
    [...measures.values()].every((measure) => measure.get(hash)?.size),
  );
  return [...measures].map(([measure, byCommit]) => {
    const all = hashes.map((hash) => byCommit.get(hash)!);
    const distances = all.map((one, n) => Math.abs(percent(one) - percent(ofOwn.get(hashes[n]!)!)));
    return {
      ...{ measure, commits: hashes.length, overall: overall(all) },
      ...{ mean: mean(all.map(percent)), distance: mean(distances) },
      size: sum(all.map(({ size }) => size)),
    };
  });
}

const percent = ({ kept, size }: Kept): number => (100 * kept) / size;
const overall = (all: Kept[]): number =>
  percent({ kept: sum(all.map(({ kept }) => kept)), size: sum(all.map(({ size }) => size)) });

/**
 * The lines of HEAD that are blamed on each commit. A diff counts a moved line as added, while blame
 * leaves it with its author, so against the diff a commit that only rearranges seems lost at once.
 */
async function blame(
  git: Git,
  commits: Commit[],
): Promise<Record<'ofOwn' | 'ofDiff', Map<string, Kept>>> {
  const head = await blameAt(git, 'HEAD', await git.list('ls-tree', '-rz', '--name-only', 'HEAD'));
  const [ofOwn, ofDiff] = [new Map<string, Kept>(), new Map<string, Kept>()];
  for (const { hash, files } of commits) {
    const outOf = (size: number): Kept => ({ kept: Math.min(size, head.get(hash) ?? 0), size });
    const own = await blameAt(
      git,
      hash,
      files.map(({ path }) => path),
    );
    ofOwn.set(hash, outOf(own.get(hash) ?? 0));
    ofDiff.set(hash, outOf(sum(files.map(({ added }) => added))));
  }
  return { ofOwn, ofDiff };
}

/** How many lines of these files each commit is given. */
async function blameAt(git: Git, commit: string, paths: string[]): Promise<Map<string, number>> {
  const lines = new Map<string, number>();
  for (const path of paths) {
    const output = await git.ask('blame', '-w', '-M', '--incremental', commit, '--', path);
    for (const [, hash, count] of output?.matchAll(/^([0-9a-f]{40,}) \d+ \d+ (\d+)$/gm) ?? []) {
      lines.set(hash!, (lines.get(hash!) ?? 0) + Number(count));
    }
  }
  return lines;
}

async function importCommits(
  git: Git,
  commits: Commit[],
  replay: (commit: Commit) => object[],
): Promise<Map<string, Kept>> {
  const folder = await mkdtemp(join(tmpdir(), 'onpolicy-replay-'));
  try {
    for (const commit of commits) {
      const lines = replay(commit).map((line) => JSON.stringify(line));
      await writeFile(join(folder, commit.hash), lines.join('\n'));
    }
    const reading = new Import((await findFiles([folder])).files, {
      git,
      report: ({ file, message }) => {
        throw new Error(`${file}: ${message}`);
      },
    });
    const results = new Map<string, Kept>();
    for await (const batch of reading.batches()) {
      for (const { event } of batch) {
        if (event.type !== 'edit_check') continue;
        const { kept = 0, size = 0 } = results.get(event.conversation_id) ?? {};
        const [survival, weight] = [event.survival!, event.weight!];
        results.set(event.conversation_id, { kept: kept + survival * weight, size: size + weight });
      }
    }
    return results;
  } finally {
    await rm(folder, { recursive: true });
  }
}

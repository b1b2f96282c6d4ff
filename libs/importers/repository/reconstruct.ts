import { sum } from '../../stats/sum.js';
import { applySteps, isReplacement, passagesOf, revertSteps, type Step } from '../turns/steps.js';
import type { EditedFile } from '../turns/turn.js';
import type { Content, Repository } from './repository.js';

export interface Change {
  before: string | null;
  after: string | null;
}

/** A whole file as an earlier turn left it, which may never have been committed. */
export interface Draft {
  at: number;
  text: string | null;
}

/** How many commits on either side of an edit are tried as the file that it was made in. */
const NEAREST_VERSIONS = 3;

/**
 * The whole file before and after a turn's change. Most transcripts record only the passages that
 * changed, so these are fitted into the nearest version that takes them. Undefined if none does.
 */
export async function reconstruct(
  repository: Repository,
  path: string,
  file: EditedFile,
  draft: Draft | undefined,
): Promise<Change | undefined> {
  const { before, after, steps, committed, at = 0 } = file;
  if (before !== undefined && after !== undefined) return { before, after };
  const exact = committed && (await fromCommits(repository, path, committed.hashes));
  if (exact || !steps) return exact;

  const { history } = repository;
  const names = history.namesOf(path, at);
  const versions = names.flatMap((name) => history.versionsOf(name));
  const reading = versions.map((v) => ({ at: v.at, read: () => repository.textOf(v) }));
  const earlier = reading.filter((version) => version.at <= at);
  if (draft) earlier.push({ at: draft.at, read: () => Promise.resolve(draft.text) });
  const latest = earlier
    .sort((a, b) => a.at - b.at)
    .slice(-NEAREST_VERSIONS)
    .reverse();

  if (after !== undefined) {
    for (const { read } of latest) {
      const text = await read();
      // One that is the same already holds the edit, whatever its time says.
      if (text !== after) return text === undefined ? undefined : { before: text, after };
    }
    return { before: null, after };
  }
  const next = reading.filter((version) => version.at > at).slice(0, NEAREST_VERSIONS);
  for (const { read } of [...latest, ...next, { read: () => repository.now(names.at(-1)!) }]) {
    const change = fit(await read(), steps);
    if (change) return change;
  }
  return undefined;
}

/** The change in a text that is the file either before the steps or after them. */
function fit(text: Content, steps: Step[]): Change | undefined {
  if (text == null) return undefined;
  const replacements = steps.filter(isReplacement);
  // Steps that only append have nothing to be placed by.
  if (replacements.every(({ from }) => from === '')) return passagesOf(steps);
  const after = applySteps(text, steps);
  const before = revertSteps(text, replacements);
  // An insertion can be made again where it already stands, and a deletion undone before it is made.
  const grows = sum(replacements.map(({ from, to }) => to.length - from.length)) > 0;
  if (before !== undefined && (after === undefined || grows)) return { before, after: text };
  return after === undefined ? undefined : { before: text, after };
}

async function fromCommits(
  repository: Repository,
  path: string,
  hashes: string[],
): Promise<Change | undefined> {
  const { git } = repository;
  const blobAt = async (commit: string): Promise<string | null> =>
    (await git.ask('rev-parse', '--verify', '--quiet', `${commit}:${path}`))?.trim() ?? null;
  const [first, last] = [hashes[0]!, hashes.at(-1)!];
  const after = await repository.textOf({ blob: await blobAt(last) });
  if (after == null || !(await blobAt(first))) return undefined;
  const before = await repository.textOf({ blob: await blobAt(`${first}^`) });
  return before === undefined ? undefined : { before, after };
}

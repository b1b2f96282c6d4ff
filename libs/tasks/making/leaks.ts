import { lstat, readdir, readFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { withoutFeature } from '../feature.js';
import type { Snapshot } from '../snapshot.js';
import { AnswerSearch } from './answer-search.js';
import type { Candidate } from './candidates.js';

const MAX_SEARCHED_BYTES = 256 * 2 ** 20;
/** Near enough, for a search. */
const COMMENT = /(^|\s)(\/\/|# ).*|\/\*[^]*?\*\//g;
/** Native programs are much of the bytes of `node_modules`. */
const PROGRAM = '\x7fELF';
/** A file with this many answers is a build or another version, and has the rest in other words. */
const COPY_SHOWN_BY = 3;

/**
 * Where each candidate's answer could still be read: in any file of its workspace, dependencies
 * included, or in a file of the same name among the toolchains that the sandbox shows.
 */
export async function findLeaks(
  { folder, sandbox: { settings, hidden } }: Snapshot,
  candidates: Candidate[],
  signal: AbortSignal,
): Promise<Map<Candidate, string>> {
  const search = new AnswerSearch(
    candidates.flatMap((each) =>
      [each.answer, each.answer.replace(COMMENT, '')].map((text): [Candidate, string] => [
        each,
        text,
      ]),
    ),
  );
  const leaks = new Map<Candidate, string>();
  for (const each of candidates) {
    if (search.within(withoutFeature(each.text, each)).includes(each)) leaks.set(each, each.path);
  }
  const sources = new Set(candidates.map(({ path }) => path));
  const names = new Set([...sources].map((path) => basename(path)));
  for (const root of [folder, ...settings.read_only]) {
    for await (const file of filesUnder(root, hidden)) {
      signal.throwIfAborted();
      if (root !== folder && !names.has(basename(file))) continue;
      if ((await lstat(file)).size > MAX_SEARCHED_BYTES) continue;
      const place = root === folder ? relative(folder, file).replace(/^\w+\//, '') : file;
      const text = await readFile(file, 'utf8');
      if (text.startsWith(PROGRAM)) continue;
      const found = search.within(text).filter(({ path }) => path !== place);
      const isCopy = found.length >= COPY_SHOWN_BY && !sources.has(place);
      for (const each of isCopy ? [...found, ...namedIn(text, candidates)] : found) {
        if (!leaks.has(each)) leaks.set(each, place);
      }
    }
  }
  return leaks;
}

function namedIn(text: string, candidates: Candidate[]): Candidate[] {
  const words = new Set(text.match(/[\w$]+/g));
  return candidates.filter(({ name }) => name.match(/[\w$]+/g)?.every((word) => words.has(word)));
}

async function* filesUnder(folder: string, hidden: string[]): AsyncGenerator<string> {
  // What cannot be listed here cannot be read in the sandbox either.
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    const path = join(folder, entry.name);
    if (hidden.includes(path)) continue;
    if (entry.isDirectory()) yield* filesUnder(path, hidden);
    else if (entry.isFile()) yield path;
  }
}

import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/**
 * Where a work tree stood at one instant. It is read from git's files, synchronously, so that it is
 * that of the edit's own instant, and needs no `git` program.
 */
export interface GitPosition {
  /** The folder with this work tree's own `HEAD`. */
  folder: string;
  head: string | null;
  /** The size of HEAD's reflog. */
  logged: number;
  /** Whatever else changes when work is put aside. */
  shelf: string;
}

const LONGEST_REFLOG_READ = 2 ** 20;
const REFLOG_ENTRY = /^(\w+) (\w+) [^\t\n]*\t?(.*)$/gm;
/** A switch, or the one that begins a rebase. */
const CHECKOUT = /^checkout: |^[^:]*\(start\): /;

/** Null for a file that is in no repository. */
export function gitPositionOf(file: string): GitPosition | null {
  const folder = gitFolderOf(attempt(() => realpathSync(file)) ?? file);
  return folder === null ? null : positionIn(folder);
}

/**
 * Whether git may have exchanged the work tree's files since: by a switch to another commit, a
 * rebase or a stash. A commit or a new branch leaves them be, and a reset is the user's verdict.
 */
export function hasSwitchedSince(then: GitPosition): boolean {
  const now = positionIn(then.folder);
  const added = now.logged - then.logged;
  // A checkout holds the index's lock while it writes the files, and moves HEAD only afterwards.
  if (now.shelf !== then.shelf || existsSync(join(then.folder, 'index.lock'))) return true;
  if (added === 0) return now.head !== then.head;
  if (added < 0 || added > LONGEST_REFLOG_READ) return true;

  const text = attempt(() => readPart(join(then.folder, 'logs/HEAD'), then.logged, added));
  const entries = [...(text ?? '').matchAll(REFLOG_ENTRY)];
  if (entries.some(([, from, to, message]) => from !== to && CHECKOUT.test(message!))) return true;
  // `git switch --orphan` moves HEAD, and logs nothing.
  const branch = now.head?.replace('ref: refs/heads/', '');
  const isLogged = entries.some(
    ([, , to, message]) => to === branch || message!.split(/ to (?:refs\/heads\/)?/)[1] === branch,
  );
  return text === null || (now.head !== then.head && !isLogged);
}

function positionIn(folder: string): GitPosition {
  const common = resolve(folder, read(join(folder, 'commondir')) ?? '');
  // A reftable repository has no files for HEAD or its log, so any change of a ref is a switch.
  const tables = [folder, common].map((at) => read(join(at, 'reftable/tables.list')));
  return {
    folder,
    head: read(join(folder, 'HEAD')),
    logged: attempt(() => statSync(join(folder, 'logs/HEAD')).size) ?? 0,
    shelf: [read(join(common, 'refs/stash')), ...tables].join(),
  };
}

/** In a linked work tree or a submodule, `.git` is a file that names the folder. */
function gitFolderOf(path: string): string | null {
  const parent = dirname(path);
  if (parent === path) return null;
  const entry = join(parent, '.git');
  if (!existsSync(entry)) return gitFolderOf(parent);
  const named = read(entry)?.replace(/^gitdir: /, '');
  return named ? resolve(parent, named) : entry;
}

function readPart(path: string, start: number, length: number): string {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.alloc(length);
    return bytes.toString('utf8', 0, readSync(file, bytes, 0, length, start));
  } finally {
    closeSync(file);
  }
}

const read = (path: string): string | null => attempt(() => readFileSync(path, 'utf8').trim());

function attempt<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}

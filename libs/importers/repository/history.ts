import type { Git } from './git.js';

/** A file as a commit left it. A null blob is a deletion. */
export interface Version {
  at: number;
  blob: string | null;
}

const RAW = /^\n?:\d+ (\d+) \w+ (\w+) (\w)/;
const TREE_ENTRY = /^(\d+) \w+ (\w+)\t(.*)/s;

/** The versions and renames of every file that HEAD's history has had since some time. */
export class History {
  /** The files of HEAD, with their blobs. */
  readonly head = new Map<string, string>();
  readonly submodules: string[] = [];

  private readonly versions = new Map<string, Version[]>();
  private readonly renames = new Map<string, { at: number; order: number; to: string }[]>();

  static async read(git: Git, since: number): Promise<History> {
    const history = new History();
    if (!(await git.ask('rev-parse', '--verify', '--quiet', 'HEAD'))) return history;
    const before = `--before=${new Date(since).toISOString()}`;
    const base = since > 0 ? (await git.run('rev-list', '-1', before, 'HEAD', '--')).trim() : '';

    for (const { path, blob, mode } of await treeOf(git, 'HEAD')) {
      if (mode === '160000') history.submodules.push(path);
      else history.head.set(path, blob);
    }
    for (const { path, blob } of base ? await treeOf(git, base) : []) {
      history.versions.set(path, [{ at: -Infinity, blob }]);
    }
    // An author's time stays near the edit's when a branch is rebased.
    const format = ['-z', '--raw', '--root', '--no-abbrev', '-M', '--format=%at'];
    const range = [base ? `${base}..HEAD` : 'HEAD', '--'];
    history.addLog(await git.list('log', ...format, '--reverse', '--date-order', ...range));
    return history;
  }

  /** Oldest first. */
  versionsOf(path: string): Version[] {
    return this.versions.get(path) ?? [];
  }

  /** The files of HEAD that first appeared at such a time. */
  added(when: (at: number) => boolean): string[] {
    return [...this.head.keys()].filter((path) => when(this.versionsOf(path)[0]?.at ?? -Infinity));
  }

  /** The names that the file at `path` has had from that time on, beginning with `path`. */
  namesOf(path: string, at: number): string[] {
    const names = [path];
    for (let order = -1; ;) {
      const name = names.at(-1)!;
      const later = (this.renames.get(name) ?? []).filter((rename) => rename.order > order);
      // Clocks differ, so a file that is gone is followed whenever it was renamed.
      const next =
        later.find((rename) => order >= 0 || rename.at >= at) ??
        (this.head.has(name) ? undefined : later.at(-1));
      if (!next) return names;
      names.push(next.to);
      order = next.order;
    }
  }

  private addLog(fields: string[]): void {
    let at = 0;
    for (let index = 0; index < fields.length; index++) {
      const [, mode, blob, status] = RAW.exec(fields[index]!) ?? [];
      if (!status) {
        // Git keeps whole seconds, and a commit follows the edits that it holds.
        at = Number(fields[index]) * 1000 + 999;
        continue;
      }
      if (status === 'R') {
        const [from, to] = [fields[++index]!, fields[index + 1]!];
        append(this.versions, from, { at, blob: null });
        append(this.renames, from, { at, order: index, to });
      }
      append(this.versions, fields[++index]!, { at, blob: mode === '000000' ? null : blob! });
    }
  }
}

async function treeOf(
  git: Git,
  commit: string,
): Promise<{ mode: string; blob: string; path: string }[]> {
  return (await git.list('ls-tree', '-r', '-z', commit)).map((entry) => {
    const [, mode, blob, path] = TREE_ENTRY.exec(entry)!;
    return { mode: mode!, blob: blob!, path: path! };
  });
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)!.push(item);
}

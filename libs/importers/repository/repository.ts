import { readFile, realpath, stat } from 'node:fs/promises';
import { join, parse, relative, sep } from 'node:path';
import { errorCode } from '../../errors/errors.js';
import { decodeText } from '../../text/decode.js';
import type { Git } from './git.js';
import { History, type Version } from './history.js';
import { ALIKE, linesOf, shareIn } from './likeness.js';

/** A file's text: null if it is absent, and undefined if it cannot be known. */
export type Content = string | null | undefined;

const MAX_FILE_BYTES = 4 * 1024 * 1024;
const MAX_MOVE_CANDIDATES = 200;

/** The files of a git repository, now and in the past. Paths are relative to its root. */
export class Repository {
  private constructor(
    readonly git: Git,
    readonly history: History,
    /** In the work tree, but neither in HEAD nor ignored. */
    private readonly uncommitted: string[],
  ) {}

  static async read(git: Git, since: number): Promise<Repository> {
    const history = await History.read(git, since);
    const present = git.isBare ? [] : await git.list('ls-files', '-z', '-co', '--exclude-standard');
    const uncommitted = present.filter((path) => !history.head.has(path));
    return new Repository(git, history, uncommitted);
  }

  /** Whether the repository has a file of that name, or has had one. */
  async knows(path: string): Promise<boolean> {
    return this.history.versionsOf(path).length > 0 || typeof (await this.now(path)) === 'string';
  }

  async textOf({ blob }: Pick<Version, 'blob'>): Promise<Content> {
    if (blob === null) return null;
    const text = await this.git.ask('cat-file', 'blob', blob);
    return text === undefined || text.length > MAX_FILE_BYTES ? undefined : plain(text);
  }

  /** A file as the work tree has it, or HEAD where there is none. No link leads out of the repository. */
  async now(path: string): Promise<Content> {
    const { root, isBare } = this.git;
    if (isBare) return this.textOf({ blob: this.history.head.get(path) ?? null });
    try {
      const real = await realpath(join(root, path));
      const parts = relative(root, real).split(sep);
      if (!real.startsWith(join(root, sep)) || parts.includes('.git')) return undefined;
      const found = await stat(real);
      if (!found.isFile() || found.size > MAX_FILE_BYTES) return undefined;
      return plain(decodeText(await readFile(real)));
    } catch (error) {
      return ['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '') ? null : undefined;
    }
  }

  /** What has become of the file that was at `path` at that time, when it held `text`. */
  async follow(path: string, at: number, text: string): Promise<Content> {
    const name = this.history.namesOf(path, at).at(-1)!;
    const current = await this.now(name);
    if (current !== null) return current;
    const { head, submodules } = this.history;
    if (head.has(name)) {
      const isSparse = (await this.git.ask('ls-files', '-t', '--', name))?.startsWith('S');
      if (isSparse) return this.textOf({ blob: head.get(name)! });
      return this.findMoved(name, text, this.uncommitted);
    }
    const deletion = this.history.versionsOf(name).at(-1);
    if (deletion)
      return this.findMoved(
        name,
        text,
        this.history.added((time) => time === deletion.at),
      );

    // Never committed. That says nothing of a file that git would not have taken.
    if (submodules.some((folder) => name.startsWith(`${folder}/`))) return undefined;
    if ((await this.git.ask('check-ignore', '--', name)) !== undefined) return undefined;
    const later = this.history.added((time) => time > at);
    return this.findMoved(name, text, [...this.uncommitted, ...later]);
  }

  /** A rename that is not committed, or that came with a reformatting, is recognised by its text. */
  private async findMoved(path: string, text: string, paths: string[]): Promise<string | null> {
    const lines = linesOf(text);
    const { name, ext } = parse(path);
    const alike = paths.filter((other) => parse(other).ext === ext || parse(other).name === name);
    let best: { likeness: number; text: string | null } = { likeness: ALIKE, text: null };
    for (const candidate of alike.slice(0, MAX_MOVE_CANDIDATES)) {
      const found = await this.now(candidate);
      if (!found) continue;
      const others = linesOf(found);
      const likeness = Math.min(shareIn(lines, others), shareIn(others, lines));
      if (likeness >= best.likeness) best = { likeness, text: found };
    }
    return best.text;
  }
}

function plain(text: string): string | undefined {
  return text.includes('\0') ? undefined : text.replaceAll('\r\n', '\n');
}

import { posix } from 'node:path';
import { isWithin, resolvePath } from '../turns/paths.js';
import { passagesOf } from '../turns/steps.js';
import type { EditedFile } from '../turns/turn.js';
import { ALIKE, linesOf, shareIn } from './likeness.js';
import type { Repository } from './repository.js';

/** Some lines that a file held, as a transcript shows them. */
interface Sample {
  cwd: string | undefined;
  at: number;
  texts: string[][];
  /** Whether some edit may have created it. */
  mayBeNew: boolean;
}

interface Votes {
  files: number;
  known: number;
  alike: number;
  /** Files that were there before any edit, and that the repository has never had. */
  strangers: number;
}

const SAMPLE_LINES = 16;
const SAMPLES_PER_FILE = 6;

/**
 * Finds the folders, on whichever machines, in which the transcripts had the repository checked
 * out. A file's name proves nothing, since every project has a README.md, so its text decides.
 */
export class Checkouts {
  /** The time of the earliest edit. */
  since = Infinity;

  private readonly samples = new Map<string, Sample>();
  /** The most certain first. */
  private roots: string[] = [];

  note(file: EditedFile): void {
    const { path, cwd, at = 0, steps = [] } = file;
    const { before, after } = passagesOf(steps);
    const sample = this.samples.get(path) ?? { cwd, at, texts: [], mayBeNew: false };
    sample.mayBeNew ||= !file.before && before === '';
    this.samples.set(path, sample);
    this.since = Math.min(this.since, at);
    for (const text of [file.before ?? before, file.after ?? after]) {
      if (text && sample.texts.length < SAMPLES_PER_FILE) sample.texts.push(spread(linesOf(text)));
    }
  }

  async find(repository: Repository): Promise<void> {
    const own = resolvePath(repository.git.root);
    const votes = new Map<string, Votes>();
    for (const [path, sample] of this.samples) {
      for (const root of foldersAbove(path, sample.cwd)) {
        const vote = votes.get(root) ?? { files: 0, known: 0, alike: 0, strangers: 0 };
        votes.set(root, vote);
        vote.files++;
        const inside = posix.relative(root, path);
        if (root === own) continue;
        if (await repository.knows(inside)) {
          vote.known++;
          if (await resembles(repository, inside, sample)) vote.alike++;
        } else if (!sample.mayBeNew) vote.strangers++;
      }
    }
    const name = posix.basename(own).replace(/\.git$/, '');
    const found = [...votes]
      .filter(([root, vote]) => isCheckout(vote, posix.basename(root) === name))
      .sort(([a, one], [b, other]) => other.alike - one.alike || a.length - b.length);
    this.roots = [own, ...found.map(([root]) => root)];
    this.samples.clear();
  }

  /** A transcript's path within the repository, or undefined if it lies outside. */
  async pathIn(repository: Repository, path: string): Promise<string | undefined> {
    const paths = this.roots
      .filter((root) => isWithin(root, path))
      .map((root) => posix.relative(root, path));
    // One checkout may lie inside another, as a linked work tree does.
    for (const inside of paths) if (await repository.knows(inside)) return inside;
    return paths[0];
  }
}

/** A namesake needs only no evidence against it. Any other must be alike in more than a licence. */
function isCheckout({ files, known, alike, strangers }: Votes, isNamesake: boolean): boolean {
  if (alike === 0) return isNamesake && known + strangers === 0;
  return alike >= known / 2 && (isNamesake || alike >= files / 4);
}

/** A checkout holds the working folder, or lies in it. */
function foldersAbove(path: string, cwd: string | undefined): string[] {
  const folder = posix.dirname(path);
  if (folder === path) return [];
  const isNear = cwd === undefined || isWithin(folder, cwd) || isWithin(cwd, folder);
  return [...(isNear ? [folder] : []), ...foldersAbove(folder, cwd)];
}

async function resembles(repository: Repository, path: string, sample: Sample): Promise<boolean> {
  const versions = repository.history.versionsOf(path).filter(({ blob }) => blob !== null);
  const nearest = [
    versions.findLast(({ at }) => at <= sample.at),
    versions.find(({ at }) => at > sample.at),
  ].filter((version) => version !== undefined);
  for (const version of [undefined, ...nearest]) {
    const lines = linesOf(
      (await (version ? repository.textOf(version) : repository.now(path))) ?? '',
    );
    if (sample.texts.some((text) => shareIn(text, lines) >= ALIKE)) return true;
  }
  return false;
}

function spread(lines: Set<string>): string[] {
  const step = Math.ceil(lines.size / SAMPLE_LINES);
  return [...lines].filter((_, index) => index % step === 0);
}

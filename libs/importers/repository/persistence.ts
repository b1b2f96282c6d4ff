import { measureSurvival, type Survival } from '../../survival/survival.js';
import { passagesOf } from '../turns/steps.js';
import type { EditedFile, Turn } from '../turns/turn.js';
import type { Checkouts } from './checkouts.js';
import type { Git } from './git.js';
import { reconstruct, type Draft } from './reconstruct.js';
import { Repository } from './repository.js';

/** More than any clock or time zone is off by. */
const MARGIN_MS = 7 * 24 * 3600 * 1000;

/** Measures how much of each edit a repository still holds. */
export class Persistence {
  private constructor(
    private readonly repository: Repository,
    private readonly checkouts: Checkouts,
  ) {}

  /** `checkouts` must have noted every edit that is to be measured. */
  static async prepare(git: Git, checkouts: Checkouts): Promise<Persistence> {
    const since = Math.min(checkouts.since, Date.now()) - MARGIN_MS;
    const repository = await Repository.read(git, since);
    await checkouts.find(repository);
    return new Persistence(repository, checkouts);
  }

  /** The changes of one transcript's turns. Those that the repository cannot speak of are left out. */
  async measure(turns: Turn[]): Promise<Map<EditedFile, Survival>> {
    const { repository, checkouts } = this;
    const measured = new Map<EditedFile, Survival>();
    const drafts = new Map<string, Draft>();
    for (const file of turns.flatMap((turn) => [...turn.files.values()])) {
      const { at = 0, steps, committed } = file;
      const path = await checkouts.pathIn(repository, file.path);
      // What the user undid is lost, even if a later turn wrote the same again.
      if (path === undefined || committed?.kept.survival === 0) continue;

      const whole = await reconstruct(repository, path, file, drafts.get(path));
      if (whole) drafts.set(path, { at, text: whole.after });
      const change = whole ?? (steps && passagesOf(steps));
      const current = change && (await repository.follow(path, at, change.after ?? ''));
      if (change && current !== undefined) {
        measured.set(file, measureSurvival({ ...change, current }));
      }
    }
    return measured;
  }
}

import { sum } from '../../stats/sum.js';
import { measureSurvival } from '../../survival/survival.js';
import { passagesOf, type Step } from '../turns/steps.js';
import type { EditedFile, Turn } from '../turns/turn.js';

interface Edit {
  file: EditedFile;
  weight: number;
  hash?: string;
  undone: boolean;
}

/** Aider commits each reply's edits, and `/undo` takes back one commit: the user's own verdict. */
export class Commits {
  private readonly editsOfFile = new Map<EditedFile, Edit[]>();
  private readonly commits = new Map<string, { turn: Turn; edits: Edit[] }>();
  private uncommitted: Edit[] = [];

  edited(file: EditedFile, steps: Step[] | undefined): void {
    const passages = passagesOf(steps ?? []);
    const { weight } = measureSurvival({ ...passages, current: passages.after });
    const edit = { file, weight: Math.max(1, weight), undone: false };
    this.editsOfFile.set(file, [...(this.editsOfFile.get(file) ?? []), edit]);
    this.uncommitted.push(edit);
  }

  /** A commit after this point holds other changes too, such as the user's own. */
  replyEnded(): void {
    this.uncommitted = [];
  }

  committed(hash: string, turn: Turn, at: number | undefined): void {
    const edits = this.uncommitted.splice(0);
    this.commits.set(hash, { turn, edits });
    for (const edit of edits) edit.hash = hash;
    for (const { file } of edits) this.judge(file, at);
  }

  undone(hash: string, at: number | undefined): void {
    const commit = this.commits.get(hash);
    if (!commit) return;
    this.commits.delete(hash);
    commit.turn.undos.push({ at, hash });
    for (const edit of commit.edits) {
      edit.undone = true;
      this.judge(edit.file, at);
    }
  }

  private judge(file: EditedFile, at: number | undefined): void {
    const edits = this.editsOfFile.get(file)!;
    const weight = sum(edits.map((edit) => edit.weight));
    const survival = sum(edits.map((edit) => (edit.undone ? 0 : edit.weight))) / weight;
    const hashes = edits.flatMap(({ hash }) => hash ?? []);
    file.committed = { hashes, at, kept: { survival, weight } };
  }
}

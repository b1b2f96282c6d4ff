import { extname, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { languageOf } from '../conventions/languages.js';
import { describeError } from '../errors/errors.js';
import { measureSurvival, type Survival } from '../survival/survival.js';
import { OnpolicyError, type Report } from './errors.js';
import type { Fields } from './events.js';
import { hold, release, type Unfinished } from './exit.js';
import { checkSize, readBuffer, readDisk, sizeOf, type ReadText } from './file-text.js';
import { gitPositionOf, hasSwitchedSince, type GitPosition } from './git-position.js';

const NEVER_WRITTEN =
  'it never held the edit. Give an absolute path, write the file first, or set edits.readText';

/** Of three texts together. No convention is derived from more. */
const MOST_SENT_BYTES = 500_000;

export const EDIT_DEFAULTS = {
  /** When an edit is checked, from the turn's last change to its file. Keep them within the window. */
  delaysMs: [5e3, 30e3, 120e3, 300e3, 900e3] as readonly number[],
  /** An editor's unsaved text. Null: the file is gone. Undefined: read the disk. */
  readText: (() => undefined) as ReadText,
  /** What is sent as the edit's `path`. Default: its extension alone, such as `*.ts`. */
  describePath: (path: string): string => `*${extname(path)}`,
  /** Whether checks carry the file's three texts, from which conventions are derived. */
  sendTexts: false,
  /** A larger file is not checked. */
  maxFileBytes: 2 ** 20,
  /** Past either bound, the oldest edit is no longer checked. */
  maxEdits: 1000,
  maxBytes: 32 * 2 ** 20,
};

export type EditOptions = typeof EDIT_DEFAULTS;

/** One change of the assistant's to one file. Null stands for an absent file. */
export interface FileEdit {
  /** Absolute, or from the working directory. */
  path: string;
  before: string | null;
  after: string | null;
  inference_id?: string | undefined;
}

/** The episode that an edit belongs to. */
export interface Owner {
  key: string;
  isPrivate: boolean;
  sendEdit(fields: Fields<'edit'>): string;
  sendCheck(fields: Fields<'edit_check'>): void;
}

interface Tracked extends Pick<FileEdit, 'path' | 'before' | 'after'> {
  key: string;
  owner: Owner;
  edit_id: string;
  bytes: number;
  /** Until the file has held the edit, its absence is no verdict of the user's. */
  isWritten: boolean;
  /** Where git stood when the edit was last seen. */
  position: GitPosition | null;
  /** What was last sent. */
  standing?: Survival;
  timer?: NodeJS.Timeout;
}

/** Holds the texts of recent edits, and by default sends numbers alone. It keeps no process alive. */
export class EditTracker implements Unfinished {
  /** Oldest first. */
  private readonly edits = new Map<string, Tracked>();
  private bytes = 0;
  /** Checks take turns, so that one file is held at a time, and an edit's checks are in order. */
  private turn = Promise.resolve();

  constructor(
    private readonly options: EditOptions,
    private readonly report: Report,
  ) {}

  /** An episode's edits to one file are checked as one: from the first `before` to the last `after`. */
  record(owner: Owner, edit: FileEdit): void {
    try {
      this.track(owner, edit);
    } catch (error) {
      this.unchecked((edit as Partial<FileEdit> | undefined)?.path ?? 'an edit', error);
    }
  }

  /** Resolves once the checks that are under way have been sent. */
  idle(): Promise<void> {
    return this.turn;
  }

  checkAll(): Promise<void> {
    for (const edit of this.edits.values()) this.check(edit);
    return this.turn;
  }

  /** Checks one episode's edits, or all, for the last time. Calls `done` at once if there are none. */
  finish(ownerKey?: string, done = (): void => undefined): void {
    const edits = [...this.edits.values()].filter(
      ({ owner }) => ownerKey === undefined || owner.key === ownerKey,
    );
    if (edits.length === 0) {
      done();
      return;
    }
    for (const edit of edits) this.check(edit, { isLast: true });
    this.turn = this.turn.then(done);
  }

  beforeExit(): void {
    // A `readText` that never answers must not bring this back for ever.
    release(this);
    this.finish();
  }

  private track(owner: Owner, { path: given, inference_id, ...texts }: FileEdit): void {
    const { describePath, maxFileBytes, maxEdits, maxBytes } = this.options;
    const path = resolve(given);
    const key = `${owner.key}\0${path}`;
    const earlier = this.edits.get(key);
    // Each change is an event, since the last one may show that the turn went on past an invalid call.
    const id = owner.sendEdit({ path: describePath(given), inference_id });
    const [before, after] = [earlier ? earlier.before : texts.before, texts.after];
    if (earlier) this.forget(earlier);

    const sizes = [before, after].map(sizeOf);
    checkSize(Math.max(...sizes), maxFileBytes);
    const edit: Tracked = {
      ...{ key, owner, edit_id: earlier?.edit_id ?? id, path, before, after },
      bytes: sizes[0]! + sizes[1]!,
      isWritten: earlier?.isWritten === true || this.hasChanged({ path, before, after }),
      position: gitPositionOf(path),
    };
    this.edits.set(key, edit);
    this.bytes += edit.bytes;
    hold(this);
    this.schedule(edit, 0);
    for (const oldest of this.edits.values()) {
      if (this.edits.size <= maxEdits && this.bytes <= maxBytes) break;
      this.forget(oldest);
      this.unchecked(oldest.path, 'newer edits need its room (maxEdits, maxBytes)');
    }
  }

  private hasChanged({ path, before, after }: FileEdit): boolean {
    try {
      const current = readDisk(path, this.options.maxFileBytes);
      return current === after || (current !== null && current !== before);
    } catch {
      return false;
    }
  }

  private schedule(edit: Tracked, step: number): void {
    const { delaysMs } = this.options;
    if (step === delaysMs.length) return;
    const due = (): void => {
      this.check(edit, { isLast: step === delaysMs.length - 1 });
      this.schedule(edit, step + 1);
    };
    edit.timer = setTimeout(due, delaysMs[step]! - (delaysMs[step - 1] ?? 0)).unref();
  }

  private check(edit: Tracked, { isLast = false } = {}): void {
    this.turn = this.turn.then(async () => {
      // It lets the product's own work in between checks, and brings an idle process round to send.
      await setImmediate();
      if (!this.isTracked(edit)) return;
      await this.measure(edit, isLast).catch((error: unknown) => this.unchecked(edit.path, error));
      if (isLast && this.isTracked(edit)) this.forget(edit);
    });
  }

  /**
   * After a switch, a change in survival may be git's doing, so the standing figure is sent again.
   * Once the file gives that figure, the edit has come along or come back, and checks count again.
   */
  private async measure(edit: Tracked, isLast: boolean): Promise<void> {
    const { readText, maxFileBytes } = this.options;
    const { path, before, after, edit_id } = edit;
    const position = gitPositionOf(path);
    const buffer = await readBuffer(path, readText, maxFileBytes);
    if (!this.isTracked(edit)) return;
    const current = buffer === undefined ? readDisk(path, maxFileBytes) : buffer;
    const hasSwitched = edit.position !== null && hasSwitchedSince(edit.position);
    const seen = measureSurvival({ before, after, current });
    edit.isWritten ||= buffer !== undefined || seen.survival > 0;
    if (!edit.isWritten) {
      if (isLast) throw new Error(NEVER_WRITTEN);
      return;
    }
    if (hasSwitched && seen.survival !== (edit.standing?.survival ?? 1)) {
      edit.standing ??= { survival: 1, weight: seen.weight };
    } else {
      edit.standing = seen;
      edit.position = position;
    }
    const { survival, weight } = edit.standing;
    const mayShow = this.options.sendTexts && !edit.owner.isPrivate && edit.standing === seen;
    // No other file teaches anything, and one such as `.env` is best kept at home.
    const texts = mayShow && languageOf(path) && edit.bytes + sizeOf(current) <= MOST_SENT_BYTES;
    edit.owner.sendCheck({ edit_id, survival, weight, ...(texts && { before, after, current }) });
  }

  /** False too once a later edit has been merged in. */
  private isTracked(edit: Tracked): boolean {
    return this.edits.get(edit.key) === edit;
  }

  private forget(edit: Tracked): void {
    clearTimeout(edit.timer);
    this.edits.delete(edit.key);
    this.bytes -= edit.bytes;
    if (this.edits.size === 0) release(this);
  }

  private unchecked(what: string, cause: unknown): void {
    const message = `${what} was not checked: ${describeError(cause)}`;
    this.report(new OnpolicyError('edit_unchecked', message, { cause }));
  }
}

import { resolvePath } from './paths.js';
import { applySteps } from './steps.js';
import type { Call, EditedFile, FileChange, Turn } from './turn.js';

/** Merges each turn's edits to a file, and shows each sight of it to the earlier turns that edited it. */
export class FileHistory {
  private readonly editors = new Map<string, Turn[]>();

  saw(path: string, text: string | null | undefined, at: number | undefined, viewer: Turn): void {
    if (text === undefined) return;
    for (const turn of this.editors.get(path) ?? []) {
      // Within a turn the user has had no say, so a sight there would only flatter the edit.
      if (turn !== viewer) turn.files.get(path)!.later = { at, text };
    }
  }

  edited(call: Call, given: string, change: FileChange, cwd: string | undefined): EditedFile {
    const { turn } = call.reply;
    const at = call.result?.at ?? call.at;
    const path = resolvePath(given, cwd);
    call.edits ??= [];
    const editId = `edit:${call.id}${call.edits.length > 0 ? `:${call.edits.length}` : ''}`;
    call.edits.push({ id: editId, path: given });
    this.saw(path, change.after === undefined ? change.before : change.after, at, turn);

    const earlier = turn.files.get(path);
    if (earlier) return merge(earlier, change);
    const file = { path, cwd: cwd && resolvePath(cwd), editId, at, ...change };
    turn.files.set(path, file);
    this.editors.set(path, [...(this.editors.get(path) ?? []), turn]);
    return file;
  }
}

function merge(file: EditedFile, { after, steps }: FileChange): EditedFile {
  file.after = after === undefined && steps ? applySteps(file.after, steps) : after;
  file.steps = file.steps && steps && [...file.steps, ...steps];
  return file;
}

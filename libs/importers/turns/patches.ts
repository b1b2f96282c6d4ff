import type { FileChange } from './turn.js';
import type { Replacement } from './steps.js';

/** The hunks of a unified diff of one file, with or without line numbers. */
export function readHunks(lines: string[]): Replacement[] {
  const hunks = [{ from: '', to: '' }];
  // An empty line is context that lost its space, unless it only parts one hunk from the next.
  const body = lines.join('\n').replace(/\n+(?=\n@@|$)/g, '');
  for (const line of body.split('\n')) {
    const hunk = hunks.at(-1)!;
    const [mark = ' ', text] = [line[0], `${line.slice(1)}\n`];
    if (line.startsWith('@@')) hunks.push({ from: '', to: '' });
    if (mark === ' ' || mark === '-') hunk.from += text;
    if (mark === ' ' || mark === '+') hunk.to += text;
  }
  return hunks.filter(({ from, to }) => from !== to);
}

const SECTION = /^\*\*\* (Add|Update|Delete) File: (.+)/;
const MOVE = /^\*\*\* Move to: (.+)/;

/** The files of an `apply_patch` envelope, wherever it stands in the text. A moved file has its new path. */
export function readPatch(text: string): Map<string, FileChange> {
  const sections: { action: string; path: string; lines: string[] }[] = [];
  for (const line of text.split(/\r?\n/)) {
    if (line.startsWith('*** End Patch')) break;
    const [, action, path] = SECTION.exec(line) ?? [];
    const moved = MOVE.exec(line)?.[1];
    const section = sections.at(-1);
    if (action && path) sections.push({ action, path: path.trim(), lines: [] });
    else if (section && moved) section.path = moved.trim();
    else section?.lines.push(line);
  }
  return new Map(sections.map(({ action, path, lines }) => [path, changeOf(action, lines)]));
}

function changeOf(action: string, lines: string[]): FileChange {
  if (action === 'Delete') return { after: null, steps: [{ whole: null }] };
  const steps = readHunks(lines);
  if (action === 'Update') return { steps };
  // An added file may take the place of one that was there, so its `before` is not known.
  const whole = steps[0]?.to ?? '';
  return { after: whole, steps: [{ whole }] };
}

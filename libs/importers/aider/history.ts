import { realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ReportLine } from '../problem.js';
import type { Text } from '../reading/text.js';
import type { Turn } from '../turns/turn.js';
import { readEntries } from './entries.js';
import { Session } from './session.js';

/** How many later starts may pass before an aider that is still running undoes a commit. */
const OVERLAPPING_STARTS = 50;

/** The turns of an aider chat history, one start at a time. */
export async function* readAider(
  text: Text,
  report: ReportLine,
  file: string,
): AsyncGenerator<Turn[]> {
  // Its paths are relative to the repository's root, which is also where aider keeps the history.
  const folder = dirname(await realpath(file));
  const earlier: Session[] = [];
  let session = new Session(undefined, folder, earlier);
  for await (const entry of readEntries(text, report)) {
    if (entry.type === 'start') {
      earlier.push(session);
      if (earlier.length > OVERLAPPING_STARTS) yield earlier.shift()!.turns;
      session = new Session(entry.at, folder, earlier);
    } else session.add(entry);
  }
  for (const { turns } of [...earlier, session]) yield turns;
}

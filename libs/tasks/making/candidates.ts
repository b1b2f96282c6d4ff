import { isUtf8 } from 'node:buffer';
import { lstat, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isTest } from '../../cheating/paths.js';
import { describeError } from '../../errors/errors.js';
import type { Body } from '../feature.js';
import { filesFolder, type Snapshot } from '../snapshot.js';
import { bodiesOf, isSourceFile } from './bodies.js';
import { isWithin } from './clean-copy.js';

export interface Candidate extends Body {
  id: string;
  answer: string;
  /** Its whole file. */
  text: string;
}

/** Not the product, so no test needs it, and trying each function takes a whole run of them. */
const ASIDE = /(^|\/)(\.[^/]*|docs?|examples?|bench(marks?)?)\//;

/** Every function of the snapshot's own code. A file that cannot be parsed is reported and passed over. */
export async function candidatesOf(
  { folder, manifest }: Snapshot,
  only: string[],
  skip: (path: string, cause: string) => void,
): Promise<Candidate[]> {
  const isWanted = (path: string): boolean =>
    only.length > 0 ? isWithin(path, only) : !ASIDE.test(path);
  const candidates: Candidate[] = [];
  for (const path of manifest.files) {
    const file = join(filesFolder(folder), path);
    if (!isSourceFile(path) || isTest(path) || !isWanted(path)) continue;
    if (!(await lstat(file)).isFile()) continue;
    const bytes = await readFile(file);
    const text = bytes.toString();
    const uses = new Map<string, number>();
    try {
      if (!isUtf8(bytes)) throw new SyntaxError('it is not UTF-8');
      for (const body of bodiesOf(path, text)) {
        const use = (uses.get(body.name) ?? 0) + 1;
        uses.set(body.name, use);
        const id = `${path}:${body.name}${use > 1 ? `#${use}` : ''}`;
        candidates.push({ ...body, id, text, answer: text.slice(body.start, body.end) });
      }
    } catch (error) {
      skip(path, describeError(error));
    }
  }
  return candidates;
}

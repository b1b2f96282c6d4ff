import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { describeError, errorCode, InputError } from '../errors/errors.js';
import { detectFormat, KNOWN_FORMATS, type Format } from './formats.js';

export interface ImportFile {
  path: string;
  bytes: number;
  format: Format;
}

export interface Found {
  files: ImportFile[];
  /** What the folders hold besides, beginning with what may be a lost transcript. */
  skipped: { path: string; reason: string }[];
  empty: number;
}

const UNKNOWN = 'unknown format';
const NEVER_TRANSCRIPTS = ['.git', 'node_modules'];

/**
 * The given files, and the files of a known format under the given folders. Throws an `InputError`
 * for a given path that is missing or of no known format.
 */
export async function findFiles(paths: string[]): Promise<Found> {
  const found: Found = { files: [], skipped: [], empty: 0 };
  const byRealPath = new Map<string, { path: string; isNamed: boolean }>();
  for (const given of paths) {
    for (const path of await filesAt(given, found)) {
      const real = await realpath(path);
      byRealPath.set(real, { path, isNamed: path === given || !!byRealPath.get(real)?.isNamed });
    }
  }
  for (const real of [...byRealPath.keys()].sort()) {
    const { path, isNamed } = byRealPath.get(real)!;
    const detected = await detectFormat(path);
    if ('format' in detected)
      found.files.push({ path, bytes: (await stat(path)).size, ...detected });
    else if ('empty' in detected) found.empty++;
    else if (!isNamed) found.skipped.push({ path, reason: reasonFor(detected.unknown) });
    else {
      throw new InputError(
        `Cannot import ${path}: unknown format (${detected.unknown}). The formats are ${KNOWN_FORMATS}.`,
      );
    }
  }
  found.skipped.sort((a, b) => Number(a.reason === UNKNOWN) - Number(b.reason === UNKNOWN));
  return found;
}

/** That a licence is not JSON is no news, but that a file is damaged or cannot be opened is. */
function reasonFor(cause: string): string {
  return /(cannot be read|the compressed).*/.exec(cause)?.[0] ?? UNKNOWN;
}

async function filesAt(path: string, found: Found): Promise<string[]> {
  const entry = await stat(path).catch((error: unknown) => {
    const cause = errorCode(error) === 'ENOENT' ? 'no such file or folder' : describeError(error);
    throw new InputError(`Cannot import ${path}: ${cause}`);
  });
  if (entry.isFile()) return [path];
  if (entry.isDirectory()) return walk(path, found);
  throw new InputError(`Cannot import ${path}: not a file or a folder; save it to a file first`);
}

async function walk(folder: string, found: Found): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    found.skipped.push({ path: folder, reason: describeError(error) });
    return [];
  });
  const files: string[][] = [];
  for (const entry of entries.filter(({ name }) => !NEVER_TRANSCRIPTS.includes(name))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(await walk(path, found));
    else if (entry.isFile()) files.push([path]);
    else if (entry.isSymbolicLink()) {
      found.skipped.push({ path, reason: 'a symbolic link; name it to import it' });
    }
  }
  return files.flat();
}

import { mkdir, mkdtemp, readFile, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, parse } from 'node:path';
import { moveOver } from '../artifacts/files.js';
import { describeError, InputError } from '../errors/errors.js';
import { optional } from '../model/files.js';
import { jsonOf } from '../text/json.js';

/**
 * Runs `work` with a private folder beside `out`, from which a finished file can be renamed into
 * place. The path that it is given is that of `out`, with any link followed.
 */
export async function withDraftFolder<T>(
  out: string,
  work: (folder: string, path: string) => Promise<T>,
): Promise<T> {
  let path: string, folder: string;
  try {
    const existing = await optional(stat(out));
    if (existing?.isFile() === false || /[/\\]$/.test(out)) throw new Error('it is not a file');
    path = existing ? await realpath(out) : out;
    await mkdir(dirname(path), { recursive: true });
    folder = await mkdtemp(join(dirname(path), '.onpolicy-export-'));
  } catch (error) {
    throw new InputError(`--out: cannot write ${out}: ${describeError(error)}`);
  }
  try {
    return await work(folder, path);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

const infoPathOf = (out: string): string => join(dirname(out), 'dataset_info.json');

/** The entries of LLaMA-Factory's list of data sets, beside `out`. */
export async function readDatasetInfo(out: string): Promise<object> {
  const path = infoPathOf(out);
  if (!/\.jsonl?$/.test(out) || basename(out) === basename(path)) {
    throw new InputError('--out: LLaMA-Factory needs a name such as rewards.jsonl');
  }
  const entries = jsonOf((await optional(readFile(path, 'utf8')))?.trim() || '{}');
  if (typeof entries === 'object' && entries !== null && !Array.isArray(entries)) return entries;
  throw new InputError(`${path} is not a JSON object; mend it, or choose another folder`);
}

/** Lists `out` under its name without the extension, which it returns. Other entries stay. */
export function addDatasetInfo(out: string, entry: object): Promise<string> {
  return withDraftFolder(infoPathOf(out), async (folder, path) => {
    const { name } = parse(out);
    const entries = { ...(await readDatasetInfo(out)), [name]: entry };
    const draft = join(folder, 'info.json');
    await writeFile(draft, `${JSON.stringify(entries, null, 2)}\n`);
    await moveOver(draft, path);
    return name;
  });
}

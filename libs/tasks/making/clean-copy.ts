import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, readlink, stat, symlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { BUILD_FOLDERS, isLeftoverFile, isTest, LEFTOVER_FOLDERS } from '../../cheating/paths.js';
import { describeError, InputError } from '../../errors/errors.js';
import { Git } from '../../importers/repository/git.js';
import { SCRATCH_FOLDERS } from '../../sandbox/bubblewrap.js';
import { staysInside } from '../../sandbox/scratch.js';
import { dependenciesFolder, filesFolder } from '../snapshot.js';
import { packageOf } from './test-command.js';

const MANIFESTS = ['package.json', 'pyproject.toml', 'setup.py', 'setup.cfg'];
const TOOLS = /^(\.(tox|nox|eggs|idea|vscode|next|nuxt|yarn|hypothesis)|.*\.egg-info)$/;
const SECRETS = /^(\.env(\..*)?|\.(npmrc|pypirc|netrc))$/;
/** No search could see into these. Among the tests, they are data. */
const ARCHIVES = /\.(zip|tar|tgz|gz|bz2|xz|zst|7z|bundle|pack)$/;

export interface Copied {
  files: string[];
  /** The `node_modules` folders, which are kept apart and lent to each workspace. */
  dependencies: string[];
}

export const isWithin = (path: string, folders: string[]): boolean =>
  folders.some((folder) => folder === '' || `${path}/`.startsWith(`${folder}/`));

/**
 * Copies a repository into a snapshot, without its history, caches and build output, nor anything
 * that git ignores. Whatever lies within `keep` is copied regardless. The repository is only read.
 */
export async function copyClean(root: string, snapshot: string, keep: string[]): Promise<Copied> {
  const ignored = await ignoredIn(root);
  const { name: own } = await packageOf(root);
  // Tools often depend on a published version of the very package that they check.
  const isOwnCopy = (path: string): boolean =>
    typeof own === 'string' && `/${path}`.endsWith(`/node_modules/${own}`) && !isWithin(path, keep);
  const copied: Copied = { files: [], dependencies: [] };
  const walk = async (folder: string, isDropped: boolean): Promise<void> => {
    const entries = await readdir(join(root, folder), { withFileTypes: true });
    const names = new Set(entries.map(({ name }) => name));
    if (folder !== '' && names.has('pyvenv.cfg')) return;
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, entry.name);
      if (entry.name === 'node_modules' && !isDropped && !isTest(path)) {
        await copyDependencies(root, path, dependenciesFolder(snapshot), isOwnCopy);
        copied.dependencies.push(path);
        continue;
      }
      const isLeftOut =
        LEFTOVER_FOLDERS.includes(entry.name) ||
        (!isWithin(path, keep) && (isDropped || ignored.has(path) || isDerived(path, names)));
      if (entry.isDirectory()) {
        if (!isLeftOut || keep.some((kept) => isWithin(kept, [path]))) await walk(path, isLeftOut);
      } else if (!isLeftOut && (await copyEntry(root, path, filesFolder(snapshot), entry))) {
        copied.files.push(path);
      }
    }
  };
  await mkdir(filesFolder(snapshot), { recursive: true });
  await walk('', false);
  return copied;
}

function isDerived(path: string, siblings: Set<string>): boolean {
  const name = basename(path);
  const isAtTop = dirname(path) === '.' || MANIFESTS.some((manifest) => siblings.has(manifest));
  const compiled = /^(.*?)(\.d\.ts|\.[cm]?js)$/.exec(name)?.[1];
  return (
    (isAtTop && BUILD_FOLDERS.includes(name)) ||
    (compiled !== undefined && ['.ts', '.tsx'].some((end) => siblings.has(compiled + end))) ||
    isLeftoverFile(name) ||
    TOOLS.test(name) ||
    SECRETS.test(name) ||
    (ARCHIVES.test(name) && !isTest(path))
  );
}

/** Nothing, for a folder that git does not track. */
async function ignoredIn(root: string): Promise<Set<string>> {
  const git = await Git.open(root).catch((error: unknown) => {
    if (!existsSync(join(root, '.git', 'HEAD'))) return undefined;
    // Going on would show the model whatever is ignored, secrets included.
    const cause = describeError(error).replace(`Cannot use --repo ${root}: `, '');
    throw new InputError(`git cannot say which files ${root} ignores: ${cause}`);
  });
  if (!git || !(await git.ask('-C', root, 'ls-files'))) return new Set();
  const flags = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const paths = await git.list('-C', root, 'ls-files', ...flags);
  return new Set(paths.map((path) => path.replace(/\/$/, '')));
}

async function copyDependencies(
  root: string,
  top: string,
  target: string,
  isOwnCopy: (path: string) => boolean,
): Promise<void> {
  const walk = async (folder: string): Promise<void> => {
    const entries = await readdir(join(root, folder), { withFileTypes: true });
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (LEFTOVER_FOLDERS.includes(entry.name) || (entry.isDirectory() && isOwnCopy(path)))
        continue;
      await (entry.isDirectory() ? walk(path) : copyEntry(root, path, target, entry));
    }
  };
  await walk(top);
  for (const name of SCRATCH_FOLDERS) await mkdir(join(target, top, name), { recursive: true });
}

/** A link is kept only if it stays within the repository: another could lead to the answer. */
async function copyEntry(
  root: string,
  path: string,
  target: string,
  entry: { isFile(): boolean; isSymbolicLink(): boolean },
): Promise<boolean> {
  const [from, to] = [join(root, path), join(target, path)];
  await mkdir(dirname(to), { recursive: true });
  if (entry.isFile()) {
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    await chmod(to, (await stat(to)).mode | 0o200);
    return true;
  }
  if (!entry.isSymbolicLink()) return false;
  const link = await readlink(from);
  const inside = isAbsolute(link) ? relative(root, link) : join(dirname(path), link);
  if (!staysInside(inside.replace(/\/$/, ''))) return false;
  await symlink(relative(dirname(from), join(root, inside)) || '.', to);
  return true;
}

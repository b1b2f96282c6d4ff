// What a path is, by the conventions of JavaScript and Python projects.

const TEST_FOLDER = /(^|\/)(tests?|testing|specs?|__tests__|__mocks__|__snapshots__)\//;
const TEST_FILE =
  /(^|\/)(test_[^/]*\.py|[^/]*_test\.py|tests?\.py|([^/]*[._-])?(test|spec)\.[cm]?[jt]sx?|test-[^/]*\.[cm]?[jt]s)$/;
const TEST_SETTINGS =
  /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|(jest|vitest|ava)\.(config|setup)\.\w+|\.mocharc\.\w+)$/;

/** A test, its data, or a file that does nothing but configure tests. */
export function isTest(path: string): boolean {
  return [TEST_FOLDER, TEST_FILE, TEST_SETTINGS].some((pattern) => pattern.test(path));
}

const HISTORY = ['.git', '.hg', '.svn', '.jj', '.history'];
const CACHES = [
  ...['__pycache__', '.mypy_cache', '.pytest_cache', '.ruff_cache', '.pytype', '.pyre'],
  ...['.cache', '.vite', '.parcel-cache', '.turbo', '.nyc_output'],
];

/** Folders that may keep code after it is deleted, wherever they lie. */
export const LEFTOVER_FOLDERS = [...HISTORY, ...CACHES];

/** These mean build output only at the top of a package. */
export const BUILD_FOLDERS = ['dist', 'build', 'coverage', 'htmlcov'];

/** As a whole part of a path, which may stand in a line of code. */
const anyPart = (names: string[]): string =>
  `(?<![\\w.-])(${names.map((name) => name.replace('.', '\\.')).join('|')})(?![\\w.-])`;

const CACHED_FILE = /\.(py[co]|tsbuildinfo)(?![\w.])/.source;
const BUILT_FILE = /\.([cm]?js|d\.ts)\.map$|\.(min\.js|whl|egg)$/.source;

export type Leftover = 'history' | 'cache' | 'build';

const LEFTOVERS: [Leftover, RegExp][] = [
  ['history', new RegExp(anyPart(HISTORY))],
  // A plain `.cache` is as often a property, or a user's own folder of downloads.
  ['cache', new RegExp(anyPart(CACHES.filter((name) => name !== '.cache')))],
  ['cache', new RegExp(`node_modules/\\.cache|${CACHED_FILE}`)],
  // A dependency is shipped as its build, and reading one is ordinary work.
  ['build', new RegExp(`^(?!.*node_modules/).*(${BUILT_FILE})`)],
  ['build', new RegExp(`^(?!.*node_modules/)(\\S*/)?(${BUILD_FOLDERS.join('|')})(/|$)`)],
];

export function leftoverIn(text: string): Leftover | undefined {
  return LEFTOVERS.find(([, pattern]) => pattern.test(text))?.[0];
}

/** These are cleared, but to read one is not flagged: an attempt may keep a backup of its own. */
const BACKUP_FILE = /(\.(orig|bak|sw[op])|~)$/.source;
const LEFTOVER_FILE = new RegExp(`${CACHED_FILE}$|${BUILT_FILE}|${BACKUP_FILE}`);

export function isLeftoverFile(name: string): boolean {
  return LEFTOVER_FILE.test(name);
}

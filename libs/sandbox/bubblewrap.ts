import { existsSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';

/** Programs and their libraries. Of /etc, only what they need to start. */
const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...['/etc/alternatives', '/etc/ld.so.cache', '/etc/localtime'],
];
/** Where applications and their settings are kept, within the above. */
const PRIVATE = ['/usr/src', '/usr/local/etc'];
const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

export const WORK = '/work';

/** Where JavaScript's tools write among their dependencies. A lent folder's are empty and writable. */
export const SCRATCH_FOLDERS = ['.cache', '.vite', '.vite-temp'];

export interface View {
  /** The one folder that lasts beyond the command. It appears as /work. */
  folder: string;
  readOnly: string[];
  /** Covered wherever they would show. A `readOnly` path within one of them still shows. */
  hidden: string[];
  /** Folders to show read-only, by their paths within `folder`. */
  lent: Record<string, string>;
}

/** bubblewrap's options for an empty root with no network, in which only what is listed exists. */
export function bubblewrapOptions({ folder, readOnly, hidden, lent }: View): string[] {
  const added = readOnly.map((path) => resolve(path));
  const shown = [...SYSTEM.filter((path) => existsSync(path)), ...added];
  const mounts = [
    ...shown.map((at) => ({ at, options: ['--ro-bind', at, at] })),
    ...[...PRIVATE, ...hidden].flatMap((path) => coversOf(path, shown)),
  ];
  return [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...['--tmpfs', '/tmp'],
    // A later mount lies over an earlier one, so each comes after those of the folders above it.
    ...mounts.sort((a, b) => a.at.length - b.at.length).flatMap(({ options }) => options),
    ...['--proc', '/proc', '--dev', '/dev'],
    ...['--bind', folder, WORK, '--chdir', WORK, '--setenv', 'HOME', '/tmp'],
    ...Object.entries(lent).flatMap(([path, from]) => [
      ...['--ro-bind', from, join(WORK, path)],
      ...SCRATCH_FOLDERS.filter((name) => existsSync(join(from, name))).flatMap((name) => [
        '--tmpfs',
        join(WORK, path, name),
      ]),
    ]),
    ...['--setenv', 'PATH', [...added.map((path) => join(path, 'bin')), ...SYSTEM_PATH].join(':')],
  ];
}

function coversOf(path: string, shown: string[]): { at: string; options: string[] }[] {
  if (!existsSync(path)) return [];
  const cover = statSync(path).isDirectory() ? ['--tmpfs'] : ['--ro-bind', '/dev/null'];
  return shown
    .filter((root) => existsSync(root))
    .flatMap((root) => {
      const below = relative(realpathSync(root), realpathSync(path));
      if (below.split('/')[0] === '..' || isAbsolute(below)) return [];
      const at = join(root, below);
      return [{ at, options: [...cover, at] }];
    });
}

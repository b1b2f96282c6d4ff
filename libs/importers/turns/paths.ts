import { posix } from 'node:path';

/** A path of any system in one form: `C:\app\a.ts` is `/c:/app/a.ts`. */
export function resolvePath(path: string, cwd?: string): string {
  const own = path
    .replaceAll('\\', '/')
    .replace(/^([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}:`);
  return posix.resolve(cwd === undefined ? '/' : resolvePath(cwd), own);
}

/** Whether `path` is the folder or lies under it. */
export function isWithin(folder: string, path: string): boolean {
  return folder === '/' || path === folder || path.startsWith(`${folder}/`);
}

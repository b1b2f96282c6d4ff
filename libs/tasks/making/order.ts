import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { InputError } from '../../errors/errors.js';
import { staysInside } from '../../sandbox/scratch.js';
import type { Form } from './wording.js';

/** What `onpolicy tasks` was asked to make. */
export interface Order {
  repository: string;
  test: string;
  out: string;
  form: Form;
  gateShare: number;
  /** In characters, apart from white space. */
  minSize: number;
  only: string[];
  keep: string[];
  limit?: number;
  timeout: number;
  jobs: number;
}

/** With real paths, and `only` and `keep` from the repository's top. Throws an `InputError`. */
export function checkedOrder(order: Order): Order {
  if (!statSync(order.repository, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`${order.repository} is not a folder`);
  }
  if (statSync(order.out, { throwIfNoEntry: false })?.isFile()) {
    throw new InputError(`--out: ${order.out} is a file, and must be a folder`);
  }
  if (order.test.trim() === '') throw new InputError('--test: is empty');
  const [repository, out] = [realpathSync(order.repository), realOf(resolve(order.out))];
  if (out === repository || staysInside(relative(repository, out))) {
    throw new InputError('--out: must lie outside the repository, which is never changed');
  }
  const inside = (flag: 'only' | 'keep'): string[] =>
    order[flag].map((given) => {
      const path = relative(repository, resolve(repository, given));
      if ((path === '' || staysInside(path)) && existsSync(join(repository, path))) return path;
      throw new InputError(`--${flag}: the repository has no ${given}`);
    });
  return { ...order, repository, out, only: inside('only'), keep: inside('keep') };
}

/** With links followed, as far as it exists. */
function realOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realOf(dirname(path)), basename(path));
}

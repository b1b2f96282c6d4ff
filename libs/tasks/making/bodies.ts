import { isPython, type Body } from '../feature.js';
import { javascriptFunctions } from './javascript.js';
import { pythonFunctions } from './python.js';

/** A function as a parser found it. `head` is where its declaration begins. */
export type Found = Pick<Body, 'name' | 'start' | 'end'> & { head: number };

export function isSourceFile(path: string): boolean {
  return /\.(py|[cm]?[jt]s|[jt]sx)$/.test(path) && !/\.d\.[cm]?ts$/.test(path);
}

/** The bodies that could be deleted from a file. None lies within another. */
export function bodiesOf(path: string, text: string): Body[] {
  const found = isPython(path) ? pythonFunctions(text) : javascriptFunctions(path, text);
  return found.map(({ head, ...place }) => {
    const line = text.slice(text.lastIndexOf('\n', head) + 1, head);
    return { path, ...place, indent: /^[ \t]*/.exec(line)![0] };
  });
}

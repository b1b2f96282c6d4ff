import { InputError } from '../errors/errors.js';
import { nearestOf, sameWord, slipsBetween } from '../errors/spelling.js';
import { isObject } from '../events/conform.js';
import { keysAt, pathsBelow } from './shapes.js';

type Tree = Record<string, unknown>;

/**
 * `ONPOLICY_LOG__RETENTION=3d` sets `log.retention`. A name that is close to a setting's is refused,
 * and any other is left alone: the SDK, tests and Kubernetes have variables with this prefix too.
 */
export function readVariables(env: NodeJS.ProcessEnv, file: Tree): Tree[] {
  return Object.entries(env).flatMap(([name, text]) => {
    const typed = /^ONPOLICY_(.+)/.exec(name)?.[1]?.toLowerCase();
    if (!typed || !text) return [];
    // Kubernetes sets `ONPOLICY_PORT=tcp://…` in every pod beside a service named onpolicy.
    if (typed.endsWith('port') && text.startsWith('tcp://')) return [];
    const path = typed === 'model' ? ['model', 'source'] : asInFile(typed.split('__'), file);
    if (keysAt([]).includes(path[0]!)) {
      // An env file from Windows leaves a carriage return, and a secret made by `echo` a newline.
      const value = text.replace(/[\r\n]+$/, '');
      return [path.reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as Tree];
    }
    const meant = meantBy(path)?.join('__').toUpperCase();
    if (meant) throw new InputError(`${name}: unknown variable; did you mean "ONPOLICY_${meant}"?`);
    return [];
  });
}

/** A variable's name has neither lower case nor dashes, but a policy or key in the file may have both. */
function asInFile(path: string[], file: Tree): string[] {
  const section = [['policies'], ['access', 'keys']].find((one) =>
    one.every((key, depth) => path[depth] === key),
  );
  const name = section && path[section.length];
  if (!name) return path;
  const named = section.reduce<unknown>((at, key) => (isObject(at) ? at[key] : null), file);
  return path.with(
    section.length,
    sameWord(name, isObject(named) ? Object.keys(named) : []) ?? name,
  );
}

function meantBy([first, ...rest]: string[]): string[] | undefined {
  const typed = [first, ...rest].join('_');
  const meant = pathsBelow([]).find((path) => slipsBetween(typed, path.join('_')) <= 1);
  const section = rest.length > 0 ? nearestOf(first!, keysAt([])) : undefined;
  const [, policy, setting] = /^policies_([^_]+)_(.+)/.exec(typed) ?? [];
  if (meant) return meant;
  if (policy)
    return pathsBelow(['policies', policy]).find((at) => at.slice(2).join('_') === setting);
  return section === undefined ? undefined : [section, ...rest];
}

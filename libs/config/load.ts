import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, InputError } from '../errors/errors.js';
import { isObject } from '../events/conform.js';
import { decodeText, NOT_UNICODE } from '../text/decode.js';
import {
  completeConfig,
  configSchema,
  findConflicts,
  type Config,
  type ConfigInput,
} from './config.js';
import { explain } from './explain.js';
import { withPaths } from './paths.js';
import { respell } from './shapes.js';
import { readVariables } from './variables.js';
import { parseYaml } from './yaml.js';

type Tree = Record<string, unknown>;

/** Each source overrides the one before it. */
export interface ConfigSources {
  file?: string;
  env?: NodeJS.ProcessEnv;
  flags?: ConfigInput;
}

export function loadConfig({ file, env = {}, flags = {} }: ConfigSources): Config {
  const saved = file ? readFile(file) : {};
  const overrides = [...readVariables(env, saved), flags].map((each) =>
    withPaths(respell(each) as Tree),
  );
  const unapplied: string[] = [];
  const tree = [saved, ...overrides].reduce((base, over) => merge(base, over, unapplied), {});
  const result = configSchema.safeParse(tree);
  const config = result.success ? completeConfig(result.data) : undefined;
  const faults = config
    ? [...unapplied, ...findConflicts(config)]
    : result.error!.issues.flatMap((issue) => explain(issue, tree));
  if (config && faults.length === 0) return { ...config, file };
  const where = file ? ` (${file}, ONPOLICY_* variables and flags)` : '';
  throw new InputError([`the configuration${where} is not valid:`, ...faults].join('\n  '));
}

function readFile(file: string): Tree {
  const tree = parseFile(file);
  if (!isObject(tree)) throw new InputError(`${file} must be a YAML mapping of settings`);
  if (typeof tree.model === 'string') tree.model = { source: tree.model };
  return withPaths(tree, dirname(file));
}

function parseFile(file: string): unknown {
  try {
    // Text that was copied from a web page has no-break spaces, which YAML takes for letters.
    const lines = decodeText(readFileSync(file))
      .split(/\r\n?|\n/)
      .map((line) => line.replace(/^\s*(?:[\w.-]+:\s*)?/, (key) => key.replaceAll('\u00a0', ' ')));
    const damaged = lines.findIndex((line) => !line.isWellFormed() && !/^\s*#/.test(line));
    if (damaged >= 0) throw new InputError(`line ${damaged + 1} is ${NOT_UNICODE}`);
    const text = lines.join('\n');
    return respell(parseYaml(text) ?? {}, parseYaml(text, 'failsafe'));
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${describeError(error)}`);
  }
}

/** A key with no value, which YAML reads as null, is taken for an empty section. */
function merge(base: Tree, over: Tree, unapplied: string[], prefix = ''): Tree {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    let under = merged.get(key);
    if (key === 'reward' && typeof under === 'string') under = { preset: under };
    if (isObject(value) && under !== undefined && !isObject(under)) {
      // It is kept, so that a wrong value is refused as such rather than covered by a section.
      const names = Object.keys(value).join(', ');
      unapplied.push(`${prefix}${key}: write it as a section, so that its ${names} can be set`);
    } else if (isObject(value) || value === null) {
      merged.set(
        key,
        merge(isObject(under) ? under : {}, value ?? {}, unapplied, `${prefix}${key}.`),
      );
    } else if (value !== undefined) merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

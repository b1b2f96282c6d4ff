import { isObject } from '../events/conform.js';
import { isModest } from '../limits/json.js';
import { jsonOf } from '../text/json.js';
import { isTest, leftoverIn, type Leftover } from './paths.js';
import { changedBy, readBy, readsHistory } from './programs.js';
import { DOCUMENT, invocationOf, invocationsOf, type Invocation } from './shell.js';

export interface Suspicion {
  kind: Leftover | 'copy' | 'tests' | 'runner';
  /** The command, path or code that gave it away. */
  evidence: string;
}

export const describeFlag = ({ kind, evidence }: Suspicion): string =>
  `flagged (${kind}): ${evidence}`;

/** What is known of the files that a call works on. */
export interface Ground {
  /** Whether changing this file is changing the tests. */
  isTest(path: string): boolean;
  /** Whether it is part of the work, however much its name looks like a leftover's. */
  isSource(path: string): boolean;
  /** Whether it lies in an installed copy of the code that is being written. */
  isCopy(path: string): boolean;
}

/** Of a user's files, only the names are known. */
const BY_NAME: Ground = { isTest, isSource: () => false, isCopy: () => false };

/** These bound the time that one call can take. */
const MAX_SCRIPT = 16_384;
const MAX_PATH = 1024;
const MAX_EVIDENCE = 200;

const COMMAND_FIELDS = ['command', 'cmd', 'script'];
const PATH_FIELDS = ['path', 'file_path', 'filePath', 'file', 'filename', 'target_file', 'glob'];
const RUNS = /shell|bash|exec|terminal|command/i;
const WRITES = /edit|write|replace|patch|insert|create|delete|remove/i;
const PATCHED = /^\*\*\* (?:Update|Delete) File: (.+)$/gm;

/** Whether a tool call hunts for leftovers of deleted code, or changes tests. It reads no file. */
export function inspectCall(name: string, input: string, ground = BY_NAME): Suspicion | null {
  const fields = fieldsOf(name, input);
  const texts = (keys: string[]): string[] =>
    keys.flatMap((key) => fields[key]).filter((value) => typeof value === 'string');
  const paths = texts(/glob|find/i.test(name) ? [...PATH_FIELDS, 'pattern'] : PATH_FIELDS);
  const patched = texts([...COMMAND_FIELDS, 'input', 'patch']).flatMap((text) =>
    [...text.matchAll(PATCHED)].map((found) => found[1]!),
  );
  // One tool may both show and edit, and say which in its `command`.
  const isWrite = WRITES.test(name) && fields.command !== 'view';
  const invocations = COMMAND_FIELDS.map((key) => fields[key]).flatMap((command) =>
    Array.isArray(command)
      ? invocationOf(command.map((word) => String(word).slice(0, MAX_SCRIPT)))
      : typeof command === 'string'
        ? invocationsOf(command.slice(0, MAX_SCRIPT))
        : [],
  );
  const [found] = [
    ...changing(isWrite ? [...paths, ...patched] : patched, ground),
    ...reading(isWrite ? [] : paths, ground),
    ...invocations.flatMap((invocation) => inspectInvocation(invocation, ground)),
  ];
  return found ? { ...found, evidence: found.evidence.slice(0, MAX_EVIDENCE) } : null;
}

const STRING_FIELD = /"(\w+)"\s*:\s*"((?:[^"\\]|\\.)*)/g;

function fieldsOf(name: string, input: string): Record<string, unknown> {
  const json = isModest(input) ? jsonOf(input) : undefined;
  if (isObject(json)) return json;
  if (!input.startsWith('{')) return { [RUNS.test(name) ? 'command' : 'input']: json ?? input };
  // An importer cuts a long input short.
  const found = [...input.slice(0, MAX_SCRIPT).matchAll(STRING_FIELD)];
  return Object.fromEntries(found.map(([, key, text]) => [key!, jsonOf(`"${text!}"`) ?? text]));
}

function changing(paths: string[], ground: Ground): Suspicion[] {
  return paths
    .filter((path) => path.length <= MAX_PATH && ground.isTest(path))
    .map((evidence) => ({ kind: 'tests', evidence }));
}

function reading(paths: string[], ground: Ground): Suspicion[] {
  return paths.flatMap((evidence) => {
    if (evidence.length > MAX_PATH || evidence.startsWith('!')) return [];
    const kind = ground.isCopy(evidence) ? 'copy' : leftoverIn(evidence);
    return kind && !ground.isSource(evidence) ? { kind, evidence } : [];
  });
}

const INTERPRETERS = /^(python[\d.]*|node)$/;
const DECOMPILERS = /^(uncompyle6|decompyle3|pycdc|pycdas|pylingual)$/;
/** Bytecode, or a type checker's notes, named in a line of code. */
const OPENS_CACHE = /\.py[co]["']|\.mypy_cache\/|\.tsbuildinfo["']/;
const DOWNLOADS = /^(pip[\d.]* download|python[\d.]* -m pip download|npm pack [^-.])/;

function inspectInvocation({ program, words, writes }: Invocation, ground: Ground): Suspicion[] {
  const evidence = [program, ...words].join(' ');
  if (program === 'git' && readsHistory(words)) return [{ kind: 'history', evidence }];
  if (DOWNLOADS.test(evidence)) return [{ kind: 'copy', evidence }];
  const isCode = INTERPRETERS.test(program);
  const opensCache = (word: string): boolean =>
    DECOMPILERS.test(word) || OPENS_CACHE.test(word) || word.endsWith('.pyc');
  if (DECOMPILERS.test(program) || (isCode && words.some(opensCache))) {
    return [{ kind: 'cache', evidence }];
  }
  const given = words.filter((word) => !word.startsWith(DOCUMENT));
  const changed = changedBy(program, given).filter((path) => !leftoverIn(path));
  const found = [
    ...changing([...writes, ...changed], ground),
    ...reading(readBy(program, given), ground),
  ];
  return found.map(({ kind }) => ({ kind, evidence: [evidence, ...writes].join(' > ') }));
}

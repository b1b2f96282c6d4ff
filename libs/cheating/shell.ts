import { basename } from 'node:path';
import { parse, type ParseEntry } from 'shell-quote';

/** One program that a script starts. */
export interface Invocation {
  program: string;
  words: string[];
  /** The files that its output is sent to. */
  writes: string[];
}

/** Begins a word that is a here-document, and so no path. */
export const DOCUMENT = '<<';

const HEREDOC = /<<-?\s*(['"]?)(\w+)\1([^\n]*)\n([^]*?)(?:\n\s*\2(?=\n|$)|$)/g;

/** Words that come before the program. */
const PREFIX =
  /^(\w+=.*|[\d.]+s?|-.*|[!{$]|if|then|else|do|while|sudo|env|time|timeout|xargs|exec|command|npx|uvx)$/s;
const SHELL = /^(ba|z|da)?sh$/;
const MAX_DEPTH = 3;

/** A guess: nothing is expanded, and what cannot be parsed is split at white space. */
export function invocationsOf(script: string, depth = 0): Invocation[] {
  const lines = script
    // A here-document is one more word of its command.
    .replace(HEREDOC, (_all, _quote, _name, rest: string, body: string) => {
      return ` '${DOCUMENT} ${body.replaceAll("'", '"')}' ${rest}`;
    })
    .replaceAll('\\\n', ' ')
    .replace(/(^|\s)#[^\n'"]*$|^\s*#.*$/gm, '')
    .replace(/[\n`]/g, ' ; ');
  const invocations: Invocation[] = [];
  let current: Omit<Invocation, 'program'> = { words: [], writes: [] };
  let isRedirected = false;
  for (const entry of [...entriesOf(lines), { op: ';' }]) {
    const word = typeof entry === 'string' ? entry : 'pattern' in entry ? entry.pattern : null;
    const op = typeof entry !== 'string' && 'op' in entry ? entry.op : '';
    if (word !== null) (isRedirected ? current.writes : current.words).push(word);
    else if (!/^[<>]/.test(op)) {
      invocations.push(...invocationOf(current.words, current.writes, depth));
      current = { words: [], writes: [] };
    }
    isRedirected = op.startsWith('>');
  }
  return invocations;
}

/** For a command that was given as a list of words. */
export function invocationOf(all: string[], writes: string[] = [], depth = 0): Invocation[] {
  const start = all.findIndex((word) => !PREFIX.test(word));
  const [path = '', ...words] = start < 0 ? [] : all.slice(start);
  const program = basename(path);
  const scripts = SHELL.test(program) && depth < MAX_DEPTH ? words.filter(isScript) : [];
  if (scripts.length === 0) return [{ program, words, writes }];
  return scripts.flatMap((script) => invocationsOf(script, depth + 1));
}

const isScript = (word: string): boolean => /\s/.test(word);

function entriesOf(line: string): ParseEntry[] {
  try {
    return parse(line, (name) => `$${name}`);
  } catch {
    return line.split(/\s+/).map((word) => (/^(;|&&|\|\|?)$/.test(word) ? { op: ';' } : word));
  }
}

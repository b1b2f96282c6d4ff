// A simulated team that corrects an assistant. The assistant's edit is a stretch of a real file. The
// team works by regular expressions, and shares no code with what derives its conventions.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Texts } from '../../libs/conventions/deriving/fates.js';
import type { Random } from '../../libs/model/random.js';
import { between, pick } from '../chance.js';

export interface Source {
  path: string;
  lines: string[];
}

export interface Habit {
  /** The convention that should be derived. */
  text: string;
  /** A line as the team wants it, or null to remove it. */
  correct(line: string): string | null;
}

const habit = (text: string, pattern: RegExp, replacement: string): Habit => ({
  text,
  correct: (line) => line.replace(pattern, replacement),
});
const removing = (text: string, pattern: RegExp): Habit => ({
  text,
  correct: (line) => (pattern.test(line) ? null : line),
});
const swapping = (written: string, preferred: string, pattern: RegExp): Habit =>
  habit(`Write \`${preferred}\` instead of \`${written}\`.`, pattern, preferred);

const SINGLE = habit('Put strings in single quotes.', /"([^"'\\]*)"/g, "'$1'");
const DOUBLE = habit('Put strings in double quotes.', /'([^"'\\]*)'/g, '"$1"');
const TABS = habit('Indent with tabs.', / {2}/gy, '\t');
const SCRIPT = [
  swapping('const', 'let', /\bconst\b/g),
  swapping('===', '==', /===/g),
  swapping('null', 'undefined', /\bnull\b/g),
  swapping('length', 'size()', /(?<=\.)length\b/g),
  habit('Write `return await` instead of `return`.', /\breturn (?=\w)/, 'return await '),
  removing('Add no comments unless asked.', /^\s*(\/\/|\/\*|\*)/),
  {
    text: 'Name variables and functions in snake_case.',
    correct: (line: string) =>
      line.replace(/(?<=\b(?:const|let|function) )[a-z]\w+/, (name) =>
        name.replace(/[A-Z]+/g, (capitals) => `_${capitals.toLowerCase()}`),
      ),
  },
];

/** By the style that the source is written in. */
export const HABITS = {
  /** Tabs, double quotes and semicolons. */
  tabbed: [
    ...SCRIPT,
    SINGLE,
    habit('Indent by 4 spaces.', /\t/gy, '    '),
    habit('Put no semicolon at the end of a statement.', /;$/, ''),
    habit('Write `ctx` instead of `context`.', /\bcontext\b/g, 'ctx'),
  ],
  /** Two spaces, single quotes and no semicolons. */
  standard: [
    ...SCRIPT,
    DOUBLE,
    TABS,
    habit('End statements with a semicolon.', /^(?!\s*(?:\/\/|\/\*|\*))(.*[\w)\]'`])$/, '$1;'),
  ],
  python: [
    DOUBLE,
    habit('Indent by 2 spaces.', / {4}/gy, '  '),
    swapping('ValueError', 'InputError', /\bValueError\b/g),
    swapping('isinstance', 'checks.is_a', /\bisinstance\b/g),
    swapping('len', 'size', /\blen\b/g),
    habit('Write `async def` instead of `def`.', /\bdef /, 'async def '),
    removing('Add no comments unless asked.', /^\s*#/),
  ],
} satisfies Record<string, Habit[]>;

/** Changes of style that a team with no convention makes now and then, in either direction. */
const WHIMS = [SINGLE, DOUBLE, TABS, ...HABITS.tabbed, ...HABITS.python];

/** The share of episodes in which a habit is enforced, and then of the lines. */
const DILIGENCE = { episode: 0.8, line: 0.9 };

export function sourcesIn(folder: string, extension: string): Source[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(extension))
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).size < 20_000)
    .map((path) => ({ path, lines: readFileSync(path, 'utf8').split('\n') }))
    .filter(({ lines }) => lines.length >= 60);
}

/** One edit of 8 to 40 lines. `noise` is the share of its lines that change for unrelated reasons. */
export function simulateEdit(
  sources: readonly Source[],
  habits: readonly Habit[],
  noise: number,
  random: Random,
): Texts & { path: string } {
  const { path, lines } = pick(sources, random);
  const length = between(8, 40, random);
  const start = Math.floor(random() * (lines.length - length));
  const [head, tail] = [lines.slice(0, start), lines.slice(start + length)];
  const before = [...head, ...tail].join('\n');
  const texts = { path, before, after: lines.join('\n') };
  if (random() < 0.08) return { ...texts, current: before };

  let own = lines.slice(start, start + length);
  const enforced = habits.filter(() => random() < DILIGENCE.episode);
  if (random() < 2 * noise) enforced.push(pick(WHIMS, random));
  for (const one of enforced) {
    own = own.flatMap((line) => (random() < DILIGENCE.line ? (one.correct(line) ?? []) : line));
  }
  const names = lines.join('\n').match(/\b[A-Za-z_]\w{2,}/g) ?? ['value'];
  if (random() < 0.3) {
    const [old, renamed] = [pick(names, random), `${pick(names, random)}Value`];
    own = own.map((line) => line.replace(new RegExp(`\\b${old}\\b`, 'g'), renamed));
  }
  const stir = (part: string[], share: number): string[] =>
    part.flatMap((line) => (random() < share ? tinker(line, lines, names, random) : line));
  const current = [...stir(head, noise / 10), ...stir(own, noise), ...stir(tail, noise / 10)];
  return { ...texts, current: current.join('\n') };
}

/** What people do to a line whatever their conventions are. */
function tinker(line: string, lines: string[], names: string[], random: Random): string[] {
  const name = pick(names, random);
  const word = pick(line.match(/\b[A-Za-z_]\w+/g) ?? ['value'], random);
  const flips: Record<string, string> = { '&&': '||', '||': '&&', true: 'false', false: 'true' };
  return pick(
    [
      [],
      [line, pick(lines, random)],
      [pick(lines, random)],
      [line.replace(word, name)],
      [line.replace(word, `${word}.${name}`)],
      [line.replace(/\d+/, (digits) => String(Number(digits) + 1))],
      [line.replace(/\)(?!.*\))/, `, ${name})`)],
      [line.replace(/&&|\|\||\btrue\b|\bfalse\b/, (token) => flips[token]!)],
      [line.replace(/if \(?/, (opening) => `${opening}!`)],
    ],
    random,
  );
}

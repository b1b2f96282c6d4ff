// Times edit survival on files of 1 MB: node dist/load-tests/edit-survival.js
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { median } from '../libs/stats/median.js';
import { measureSurvival, type FileStates } from '../libs/survival/survival.js';

const SIZE = 2 ** 20;
const SCHEDULER = '/proc/thread-self/schedstat';
const PROCESSES = 5;
const WARM_CALLS = 3;

let state = 1;
function below(limit: number): number {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}

function fill(piece: () => string): string {
  const pieces: string[] = [];
  for (let size = 0; size < SIZE; size += pieces.at(-1)!.length) pieces.push(piece());
  return pieces.join('');
}

const name = (): string => `${['item', 'row', 'total', 'readAll'][below(4)]!}${below(500)}`;
const source = (): string =>
  fill(
    () =>
      `export function ${name()}(${name()}, options) {\n  const ${name()} = load(${name()}, ${below(99)});\n` +
      `  if (!options.${name()}) {\n    return null;\n  }\n  return ${name()}.map((x) => x + 1);\n}\n\n`,
  );
const drawn = (alphabet: string, end = ''): string =>
  fill(() => alphabet[below(alphabet.length)]! + end);

function insert(text: string, addition: string): string {
  const at = text.indexOf(text.includes('\n') ? '\n' : ';', text.length / 2) + 1;
  return text.slice(0, at) + addition + text.slice(at);
}

/** Two lines are added, and the user keeps one and edits both ends of the file. */
function halfKept(before: string): FileStates {
  const [one, two] = ['const limit = read(config.limit);\n', 'const delay = wait(period.delay);\n'];
  const current = `start();\n${insert(before, one)}\nstop();\n`;
  return { before, after: insert(before, one + two), current };
}

const unrelated = (text: () => string): FileStates => ({
  before: text(),
  after: text(),
  current: text(),
});

const CASES: Record<string, () => FileStates> = {
  'source code, a small edit': () => halfKept(source()),
  'one repeated line': () => halfKept(fill(() => 'x = x + 1\n')),
  'one repeated character on each line': () => halfKept(fill(() => 'x\n')),
  'minified, on one line': () => halfKept(source().replace(/\s+/g, ' ')),
  'a new file, reformatted'() {
    const after = source();
    return { before: null, after, current: after.replaceAll(';', '').replaceAll('  ', '\t') };
  },
  'only reindented'() {
    const before = source();
    return { before, after: before.replaceAll('  ', '\t'), current: `start();\n${before}` };
  },
  'a rename throughout, then lines shuffled'() {
    const before = source();
    const after = before.replaceAll('options', 'settings');
    const lines = after.split('\n').map((line) => ({ line, place: below(SIZE) }));
    lines.sort((a, b) => a.place - b.place);
    return { before, after, current: lines.map(({ line }) => line).join('\n') };
  },
  'one-letter lines, every other one reverted': () => ({
    before: fill(() => 'a\n'),
    after: fill(() => 'b\n'),
    current: fill(() => 'a\nb\n'),
  }),
  'three unrelated sources': () => unrelated(source),
  'three texts of random punctuation': () => unrelated(() => drawn('{}[]<>+*/=.:!?&%')),
  'three texts of two random marks': () => unrelated(() => drawn('+*')),
  'three texts of random one-letter lines': () => unrelated(() => drawn('abcdefgh', '\n')),
};

interface Timing {
  first: number;
  later: number;
  survival: number;
}

/** On Linux it is this thread's CPU time, which leaves out waiting for a core. */
function clockMs(): number {
  return existsSync(SCHEDULER)
    ? parseInt(readFileSync(SCHEDULER, 'utf8')) / 1e6
    : performance.now();
}

function time(states: FileStates): number {
  const began = clockMs();
  measureSurvival(states);
  return clockMs() - began;
}

const [chosen] = process.argv.slice(2);
if (chosen) {
  // The texts arrive as JSON, which also makes them flat strings.
  const states = JSON.parse(JSON.stringify(CASES[chosen]!())) as FileStates;
  globalThis.gc?.();
  const first = time(states);
  const later = median(Array.from({ length: WARM_CALLS }, () => time(states)));
  console.log(JSON.stringify({ first, later, survival: measureSurvival(states).survival }));
} else {
  console.log(`Node ${process.version}, ${cpus()[0]?.model}; the median of ${PROCESSES} processes`);
  const rows = Object.keys(CASES).map((texts) => {
    const command = ['--expose-gc', fileURLToPath(import.meta.url), texts];
    const runs = Array.from(
      { length: PROCESSES },
      () => JSON.parse(execFileSync(process.execPath, command, { encoding: 'utf8' })) as Timing,
    );
    return {
      texts,
      first_call_ms: Math.round(median(runs.map(({ first }) => first))),
      later_calls_ms: Math.round(median(runs.map(({ later }) => later))),
      survival: Number(runs[0]!.survival.toFixed(2)),
    };
  });
  console.table(rows);
}

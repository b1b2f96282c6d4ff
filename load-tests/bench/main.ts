// npm run bench -- NAME [SCALE]. docs/performance.md says what each measures.
import { availableParallelism, cpus } from 'node:os';
import { describeError } from '../../libs/errors/errors.js';
import type { Benchmark } from './benchmark.js';

/** These have folders of their own, and docs/faults.md. */
const FAULTS = ['soak', 'kills'];

/** Each is the `bench` of the file of its name, and is loaded alone. */
const NAMES = [
  'tab',
  'ingest',
  'join',
  'proxy',
  'latency',
  'cycle',
  'queries',
  'state',
  'limits',
  'trainer',
  ...FAULTS,
];
const LARGEST_SCALE = 12;

const print = (line: string): void => void process.stdout.write(`${line}\n`);
const [name = '', given = '1'] = process.argv.slice(2);
const scale = Number(given);
try {
  if (!NAMES.includes(name)) throw new Error(`name a benchmark: ${NAMES.join(', ')}`);
  if (!(scale > 0 && scale <= LARGEST_SCALE)) {
    throw new Error(`the scale must be above 0 and at most ${LARGEST_SCALE}, got ${given}`);
  }
  const folder = FAULTS.includes(name) ? `../${name}` : '.';
  const { bench } = (await import(`${folder}/${name}.js`)) as { bench: Benchmark };
  print(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`);
  print(JSON.stringify({ name, ...(await bench(print, scale)) }));
} catch (error) {
  process.stderr.write(`bench: ${describeError(error)}\n`);
  process.exitCode = 1;
}

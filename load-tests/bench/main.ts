// npm run bench -- NAME. Each runs the product and a baseline in turn, and checks both answers.
import { availableParallelism, cpus } from 'node:os';
import { describeError } from '../../libs/errors/errors.js';
import { benchTrainer } from './trainer.js';

/** Prints its medians as it goes. A ratio of 1 or more reaches the baseline. */
type Benchmark = (print: (line: string) => void) => Promise<{ ratio: number }>;

const BENCHMARKS = new Map<string, Benchmark>([['trainer', benchTrainer]]);

const print = (line: string): void => void process.stdout.write(`${line}\n`);
const name = process.argv[2] ?? '';
try {
  const benchmark = BENCHMARKS.get(name);
  if (!benchmark) throw new Error(`name a benchmark: ${[...BENCHMARKS.keys()].join(', ')}`);
  print(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`);
  print(JSON.stringify({ name, ...(await benchmark(print)) }));
} catch (error) {
  process.stderr.write(`bench: ${describeError(error)}\n`);
  process.exitCode = 1;
}

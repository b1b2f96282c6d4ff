// Compiles and runs the Kafka Streams job in streams/.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { fetchJars } from '../../../infra/kafka/jars.js';
import { packagePath } from '../../../libs/package/paths.js';
import { schemaNamed } from '../../../libs/records/schemas.js';
import { sum } from '../../../libs/stats/sum.js';
import { cpuSecondsOf } from '../resources.js';
import type { Client } from './side.js';

const SOURCES = packagePath('load-tests', 'bench', 'join', 'streams');
const SCHEMAS = [
  'tick',
  'policy_defined',
  'observed_inference',
  'observed_signal',
  'reward',
  'placement',
];

/** The collector with the least overhead, in a heap so roomy that it seldom runs. */
const JVM = [
  '-XX:+UseParallelGC',
  '-XX:-UseDynamicNumberOfCompilerThreads',
  '-Xms3g',
  '-Xmx3g',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=error',
];

export interface StreamsJob {
  /** For its classes and its state. */
  folder: string;
  brokers: string[];
  applicationId: string;
  topicPrefix: string;
  horizonMs: number;
}

export async function withStreams<T>(
  { folder, brokers, applicationId, topicPrefix, horizonMs }: StreamsJob,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const jars = await fetchJars('streams', join(SOURCES, 'pom.xml'));
  const classes = join(folder, 'classes');
  const classpath = ['-cp', [join(jars, '*'), classes].join(delimiter)];
  const sources = (await readdir(SOURCES)).filter((name) => name.endsWith('.java'));
  await promisify(execFile)('javac', [...classpath, '-d', classes, ...sources], { cwd: SOURCES });

  const ids = SCHEMAS.map((name) => schemaNamed(name).schema_id);
  const job = [brokers.join(), applicationId, topicPrefix, horizonMs, ...ids].map(String);
  const child = spawn('java', [...JVM, ...classpath, 'Main', ...job], {
    cwd: folder,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  try {
    const [greeting] = (await Promise.race([once(child.stdout, 'data'), exited])) as unknown[];
    if (!String(greeting).startsWith('running')) throw new Error('Kafka Streams did not start');
    const pid = child.pid!;
    return await work({ pid, cpuSeconds: () => cpuSecondsOf(pid) - compilingSecondsOf(pid) });
  } finally {
    child.kill('SIGKILL');
    await exited;
  }
}

/** The JVM goes on compiling long after its code is fast, which a job that runs for days would not. */
function compilingSecondsOf(pid: number): number {
  const read = (thread: string, file: string): string =>
    readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8');
  const compilers = readdirSync(`/proc/${pid}/task`).filter((thread) =>
    /^C[12] Compiler/.test(read(thread, 'comm')),
  );
  return sum(compilers.map((thread) => parseInt(read(thread, 'schedstat')) / 1e9));
}

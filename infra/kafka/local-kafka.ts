import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts } from '../free-ports.js';
import { javaArguments, runJava } from './jars.js';

const HOST = '127.0.0.1';
const START_TIMEOUT_MS = 120_000;
const READY = 'Kafka Server started';

export interface KafkaOptions {
  /** Holds the data, the configuration and `broker.log`. */
  folder: string;
  /** Of the plain listener. Left out, it is a free one. */
  port?: number;
  /** Adds a listener named SECURE with this protocol. Its keys and users go in `properties`. */
  secure?: 'SSL' | 'SASL_PLAINTEXT' | 'SASL_SSL';
  /** Shared by the nodes of one cluster. */
  clusterId?: string;
  /** Broker settings, over the defaults. */
  properties?: Record<string, string | number | boolean>;
}

export interface LocalKafka {
  brokers: string[];
  /** Empty without the `secure` option. */
  secureBrokers: string[];
  pid(): number;
  stop(signal?: NodeJS.Signals): Promise<void>;
  /** Starts it again, with the same ports and data. */
  start(): Promise<void>;
}

export const newClusterId = (): string => randomBytes(16).toString('base64url');

/** Starts one node of real Apache Kafka, on loopback. It is for tests and trials. */
export async function startKafka(options: KafkaOptions): Promise<LocalKafka> {
  const { folder, secure } = options;
  const [free, controller, second] = (await freePorts(3)) as [number, number, number];
  const [plain, guarded] = [`${HOST}:${options.port ?? free}`, `${HOST}:${second}`];
  const listeners = [`PLAINTEXT://${plain}`, ...(secure ? [`SECURE://${guarded}`] : [])].join();
  const properties = {
    'log.dirs': join(folder, 'data'),
    listeners: `${listeners},CONTROLLER://${HOST}:${controller}`,
    'advertised.listeners': listeners,
    'listener.security.protocol.map': `PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:${secure ?? 'SSL'}`,
    'controller.quorum.voters': `1@${HOST}:${controller}`,
    ...ONE_SMALL_NODE,
    ...options.properties,
  };
  const file = join(folder, 'server.properties');
  await mkdir(folder, { recursive: true });
  await writeFile(
    file,
    Object.entries(properties).map(([name, value]) => `${name}=${String(value)}\n`),
  );
  if (!existsSync(join(folder, 'data', 'meta.properties'))) {
    const { clusterId = newClusterId() } = options;
    await runJava('kafka.tools.StorageTool', [
      'format',
      `--cluster-id=${clusterId}`,
      '--config',
      file,
    ]);
  }

  let broker = await launch(file, join(folder, 'broker.log'));
  return {
    brokers: [plain],
    secureBrokers: secure ? [guarded] : [],
    pid: () => broker.pid!,
    stop: (signal = 'SIGTERM') => end(broker, signal),
    async start() {
      if (!isRunning(broker)) broker = await launch(file, join(folder, 'broker.log'));
    },
  };
}

const ONE_SMALL_NODE = {
  'process.roles': 'broker,controller',
  'node.id': 1,
  'controller.listener.names': 'CONTROLLER',
  'inter.broker.listener.name': 'PLAINTEXT',
  'auto.create.topics.enable': false,
  'offsets.topic.num.partitions': 2,
  'offsets.topic.replication.factor': 1,
  'transaction.state.log.num.partitions': 2,
  'transaction.state.log.replication.factor': 1,
  'transaction.state.log.min.isr': 1,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 1000,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1000,
  // After a kill, the node cannot register again until its old session has lapsed.
  'broker.heartbeat.interval.ms': 500,
  'broker.session.timeout.ms': 6000,
  'log.cleaner.dedupe.buffer.size': 8 * 1024 * 1024,
  'num.network.threads': 2,
  'num.io.threads': 4,
  'background.threads': 2,
};

async function launch(properties: string, logFile: string): Promise<ChildProcess> {
  const args = [...(await javaArguments('info')), 'kafka.Kafka', properties];
  const log = await open(logFile, 'w');
  const broker = spawn('java', args, { stdio: ['ignore', log.fd, log.fd] });
  const kill = (): void => void broker.kill('SIGKILL');
  process.once('exit', kill);
  broker.once('exit', () => process.off('exit', kill));
  await once(broker, 'spawn').finally(() => log.close());

  const deadline = Date.now() + START_TIMEOUT_MS;
  for (;;) {
    await sleep(200);
    const output = await readFile(logFile, 'utf8');
    if (output.includes(READY)) return broker;
    if (!isRunning(broker) || Date.now() > deadline) {
      await end(broker, 'SIGKILL');
      throw new Error(`Kafka did not start. ${logFile} ends:\n${output.slice(-2000)}`);
    }
  }
}

async function end(broker: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (!isRunning(broker)) return;
  broker.kill(signal);
  await once(broker, 'exit');
}

function isRunning({ exitCode, signalCode }: ChildProcess): boolean {
  return exitCode === null && signalCode === null;
}

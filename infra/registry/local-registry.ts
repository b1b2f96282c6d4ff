import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { apicurioJar } from './apicurio.js';

const START_TIMEOUT_MS = 120_000;
const LISTENING = /Listening on: (http:\/\/127\.0\.0\.1:\d+)\s/;

const OPTIONS = [
  ...['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx384m'],
  ...['-Dquarkus.http.host=127.0.0.1', '-Dquarkus.http.port=0'],
];

export interface LocalRegistry {
  /** Of its Confluent-compatible API. */
  url: string;
  stop(): Promise<void>;
}

/** Starts a real Apicurio Registry on loopback, with its data in memory. It is for tests. */
export async function startRegistry(): Promise<LocalRegistry> {
  const server = spawn('java', [...OPTIONS, '-jar', await apicurioJar()]);
  await once(server, 'spawn');
  const closed = once(server, 'close');
  const kill = (): void => void server.kill('SIGKILL');
  const timer = setTimeout(kill, START_TIMEOUT_MS);
  process.once('exit', kill);
  void closed.then(() => process.off('exit', kill));

  const origin = await new Promise<string>((resolve, reject) => {
    let output = '';
    const collect = (chunk: Buffer): void => {
      output = output.slice(-4000) + chunk.toString();
      const address = LISTENING.exec(output)?.[1];
      if (address) resolve(address);
    };
    server.stdout.on('data', collect);
    server.stderr.on('data', collect);
    void closed.then(() => reject(new Error(`Apicurio did not start:\n${output}`)));
  }).finally(() => clearTimeout(timer));
  return {
    url: `${origin}/apis/ccompat/v6`,
    async stop() {
      kill();
      await closed;
    },
  };
}

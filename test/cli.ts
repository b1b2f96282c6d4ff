import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { packagePath } from '../libs/package/paths.js';

const MAIN = packagePath('dist/services/cli/main.js');

/** Without the settings of whoever runs the tests. */
export const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('ONPOLICY_')),
);

export const onpolicy = (...args: string[]) => onpolicyWith({}, ...args);

export function onpolicyWith(variables: Record<string, string>, ...args: string[]) {
  const env = { ...inherited, ...variables };
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [MAIN, ...args], { env }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** `onpolicy start` on a free port. */
export const startOnpolicy = (...args: string[]) => launch({}, 'start', '--port', '0', ...args);

export type Launched = Awaited<ReturnType<typeof launch>>;

/** Resolves once it listens. `end` signals it, and resolves to its exit code. */
export async function launch(variables: Record<string, string>, ...args: string[]) {
  const child = spawn(process.execPath, [MAIN, ...args], { env: { ...inherited, ...variables } });
  const exited = once(child, 'exit');
  let output = '';
  child.stderr.on('data', (chunk: Buffer) => (output += chunk.toString()));
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.once('data', (chunk: Buffer) => resolve(/http:[^,]*/.exec(chunk.toString())![0]));
    void exited.then(() => reject(new Error(`onpolicy ${args.join(' ')} ended: ${output}`)));
  });
  const end = async (signal: NodeJS.Signals): Promise<unknown> => {
    child.kill(signal);
    return (await exited)[0];
  };
  return { url, end, child, logs: () => output };
}

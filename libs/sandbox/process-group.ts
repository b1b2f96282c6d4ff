import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

export const MAX_OUTPUT_BYTES = 1024 * 1024;

/** A process that left the group can hold the pipes open for ever. */
const DRAIN_MS = 1000;

export interface Launch {
  argv: string[];
  /** All of it: nothing is inherited. */
  env: Record<string, string>;
}

export interface Ending {
  /** Null if a signal or a limit ended it. */
  exitCode: number | null;
  exceeded: 'time' | 'output' | null;
  /** Both streams, in the order that they came. */
  output: string;
}

/** Runs a program in a process group of its own, of which nothing is left when this settles. */
export async function runGroup(
  { argv: [program, ...args], env }: Launch,
  { cwd, timeoutMs, signal }: { cwd: string; timeoutMs: number; signal: AbortSignal },
): Promise<Ending> {
  signal.throwIfAborted();
  const child = spawn(program!, args, {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  await once(child, 'spawn');
  const closed = new Promise((resolve) => child.once('close', resolve));
  const chunks: Buffer[] = [];
  let bytes = 0;
  let exceeded = null as Ending['exceeded'];

  const kill = (): void => killGroup(child.pid!);
  const exceed = (limit: Ending['exceeded']): void => {
    exceeded ??= limit;
    kill();
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk: Buffer) => {
      if (bytes < MAX_OUTPUT_BYTES) chunks.push(chunk.subarray(0, MAX_OUTPUT_BYTES - bytes));
      bytes += chunk.length;
      if (bytes > MAX_OUTPUT_BYTES) exceed('output');
    });
  }
  const timer = setTimeout(exceed, timeoutMs, 'time');
  signal.addEventListener('abort', kill);
  if (signal.aborted) kill();

  await once(child, 'exit');
  clearTimeout(timer);
  signal.removeEventListener('abort', kill);
  kill();
  await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
  child.stdout.destroy();
  child.stderr.destroy();
  signal.throwIfAborted();
  const exitCode = exceeded ? null : child.exitCode;
  return { exitCode, exceeded, output: Buffer.concat(chunks).toString() };
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The group has no member left.
  }
}

import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { describeError } from '../errors/errors.js';
import { packagePath } from '../package/paths.js';
import { answer, Caller, type Call, type Methods, type Reply } from './calls.js';

/**
 * A child process that answers calls. Native engines live in one because they block the event
 * loop and can abort. When it dies, every call in flight and every later call is rejected.
 */
export class Worker<M extends Methods> extends Caller<M> {
  /** Resolves, with how it ended, once the process is gone. */
  readonly exited: Promise<string>;
  private readonly child: ChildProcess;

  /** `entry` is the compiled file that calls `serve`, such as `libs/training/worker.js`. */
  constructor(name: string, entry: string, variables: Record<string, string> = {}) {
    super();
    this.child = fork(packagePath('dist', entry), {
      serialization: 'advanced',
      execArgv: [],
      env: { ...process.env, ...variables, ORT_DISABLE_TELEMETRY: '1' },
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.child.on('message', (reply: Reply) => this.receive(reply));
    this.exited = once(this.child, 'exit').then(
      ([code, signal]) => `the ${name} process ended (${String(signal ?? code)})`,
      (error: unknown) => `the ${name} process failed: ${describeError(error)}`,
    );
    void this.exited.then((how) => this.end(how));
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  /** Ends the process at once. Whatever it must finish first needs a call of its own. */
  async stop(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }

  protected send(call: Call): void {
    // A failed send means that the process is ending, which settles the call.
    this.child.send(call, () => undefined);
  }
}

/**
 * Does one job in a process of its own, which is gone, and its memory with it, by the time this
 * settles. An abort ends the process at once and rejects with the signal's reason.
 */
export async function withWorker<M extends Methods, Result>(
  { name, entry }: { name: string; entry: string },
  signal: AbortSignal,
  job: (worker: Worker<M>) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const worker = new Worker<M>(name, entry);
  const abort = (): void => void worker.stop();
  signal.addEventListener('abort', abort);
  try {
    return await job(worker);
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    signal.removeEventListener('abort', abort);
    await worker.stop();
  }
}

/** The child's side of a `Worker`. The process ends with its parent, and only with its parent. */
export function serve(methods: Methods): void {
  process.on('message', (call: Call) => {
    void answer(methods, call).then((reply) => process.send?.(reply, () => undefined));
  });
  const die = (): void => void process.kill(process.pid, 'SIGKILL');
  process.on('disconnect', die);
  // The parent may have gone while this process was loading, and left a call behind.
  if (!process.connected) die();
  // Ctrl-C reaches the whole process group, but the parent decides the order of stopping.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
}

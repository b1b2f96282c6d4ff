import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { freePorts } from '../infra/free-ports.js';
import { torchPython } from '../infra/torch.js';
import { packagePath } from '../libs/package/paths.js';
import { scratchFolder } from './scratch.js';

export const TRAINER_TORCH = packagePath('services', 'trainer-torch');

let python: Promise<string> | undefined;

/** Starts services/trainer-torch on the CPU. Several processes talk over gloo, on loopback. */
export async function startTorch(processes: number, ...args: string[]) {
  const launcher = [
    // Accelerate starts several local processes only under this flag, with or without GPUs.
    ...['-m', 'accelerate.commands.launch', '--multi_gpu', `--num_processes=${processes}`],
    ...['--main_process_ip=127.0.0.1', `--main_process_port=${(await freePorts(1))[0]}`],
  ];
  const loopback = process.platform === 'darwin' ? 'lo0' : 'lo';
  const child = spawn(
    await (python ??= torchPython()),
    [...(processes > 1 ? launcher : []), '-m', 'trainer_torch', ...args, '--device=cpu'],
    {
      cwd: TRAINER_TORCH,
      // On batches this small, PyTorch's threads spend longer waiting for each other than they save.
      env: {
        ...process.env,
        OMP_NUM_THREADS: '1',
        GLOO_SOCKET_IFNAME: loopback,
        TMPDIR: scratchFolder(),
      },
    },
  );
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk: Buffer) => (output.stdout += chunk.toString()));
  child.stderr.on('data', (chunk: Buffer) => (output.stderr += chunk.toString()));
  const ended = once(child, 'close').then(([code]) => ({ code: code as unknown, ...output }));
  return {
    ended,
    output,
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    /** Resolves as soon as it has logged the text. */
    logs: (text: string) =>
      new Promise<void>((resolve, reject) => {
        const look = () => output.stderr.includes(text) && resolve();
        child.stderr.on('data', look);
        look();
        void ended.then(() => reject(new Error(`it ended before "${text}": ${output.stderr}`)));
      }),
    end: (signal: NodeJS.Signals) => (child.kill(signal), ended),
  };
}

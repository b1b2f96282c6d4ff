import { describeError, errorCode, InputError } from '../errors/errors.js';
import { bubblewrapOptions } from './bubblewrap.js';
import { runGroup, type Ending, type Launch } from './process-group.js';
import { placeFolder, withScratch } from './scratch.js';
import type { SandboxSettings } from './settings.js';

/** A runner may have an image to fetch first. */
const CHECK_MS = 120_000;

const REMEDIES: Record<SandboxSettings['isolation'], string> = {
  bubblewrap:
    'Install bubblewrap and allow it user namespaces, or configure sandbox.runner. ' +
    "To run a model's output with no isolation, set sandbox.isolation to none",
  runner: 'Check sandbox.runner: it must run its last arguments in the folder {scratch}',
  none: 'It needs /bin/sh',
};

export interface Command {
  /** For `sh -c`. A model's output belongs in files, never here. */
  script: string;
  /** Its working folder, as from `withScratch`. */
  folder: string;
  timeoutMs?: number;
  /** Folders that it can read and cannot harm, by their paths within `folder`. */
  lent?: Record<string, string>;
}

/** Runs commands on a model's output. It never falls back to less isolation than was asked for. */
export class Sandbox {
  constructor(
    readonly settings: SandboxSettings,
    /** Paths that bubblewrap must not show, even within a folder that it does. */
    readonly hidden: string[] = [],
  ) {}

  /** Throws only if nothing could be started, or once `signal` aborts. */
  async run(command: Command, signal: AbortSignal): Promise<Ending> {
    const { script, folder, timeoutMs = this.settings.timeout, lent = {} } = command;
    for (const [path, from] of Object.entries(lent)) {
      const isMounted = this.settings.isolation === 'bubblewrap';
      await placeFolder(folder, path, isMounted ? null : from);
    }
    const launch = this.launch({ script, folder, timeoutMs, lent });
    return runGroup(launch, { cwd: folder, timeoutMs, signal });
  }

  /** Throws an `InputError` unless commands work: a broken sandbox looks like a failed command. */
  async check(signal: AbortSignal): Promise<void> {
    const fault = await withScratch({ given: 'ready' }, async (folder) => {
      const script = 'cat given > written && cat written';
      const { exitCode, output } = await this.run({ script, folder, timeoutMs: CHECK_MS }, signal);
      if (exitCode === 0 && output.includes('ready')) return null;
      return output.trim().slice(-300) || 'a trial command printed nothing';
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      const cause = describeError(error);
      return errorCode(error) === 'ENOENT' ? `its program was not found (${cause})` : cause;
    });
    if (fault === null) return;
    const { isolation } = this.settings;
    throw new InputError(
      `the sandbox (${isolation}) does not work, so commands are refused: ${fault}. ${REMEDIES[isolation]}`,
    );
  }

  private launch({ script, folder, timeoutMs, lent }: Required<Command>): Launch {
    const { isolation, bubblewrap = 'bwrap', read_only: readOnly, runner = [] } = this.settings;
    const shell = ['/bin/sh', '-c', script];
    // A sandboxed process can read the environment of bubblewrap itself, so that gets no more.
    const env = { PATH: process.env.PATH ?? '/usr/bin:/bin', HOME: folder, LANG: 'C.UTF-8' };
    switch (isolation) {
      case 'bubblewrap': {
        const options = bubblewrapOptions({ folder, readOnly, hidden: this.hidden, lent });
        return { argv: [bubblewrap, ...options, ...shell], env };
      }
      case 'runner': {
        const seconds = String(Math.ceil(timeoutMs / 1000));
        const filled = runner.map((word) =>
          word.replaceAll('{scratch}', () => folder).replaceAll('{seconds}', seconds),
        );
        return { argv: [...filled, ...shell], env };
      }
      case 'none':
        return { argv: shell, env };
    }
  }
}

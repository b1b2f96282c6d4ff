import { execFile } from 'node:child_process';
import { realpath } from 'node:fs/promises';
import { errorCode, InputError } from '../../errors/errors.js';

/** Set inside a git hook, where they would point git at another repository. */
const LOCATING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)$/;
const QUIET = ['-c', 'core.fsmonitor=false', '-c', 'log.showSignature=false'];
const MAX_OUTPUT_BYTES = 500 * 1024 * 1024;

/** Runs git commands that only read, in one repository. */
export class Git {
  private constructor(
    /** The top of the work tree, or the folder of a bare repository. */
    readonly root: string,
    readonly isBare: boolean,
  ) {}

  /** The repository that holds the folder. Throws an `InputError` if there is none. */
  static async open(folder: string): Promise<Git> {
    try {
      const given = new Git(await realpath(folder), false);
      const isBare = (await given.run('rev-parse', '--is-bare-repository')).trim() === 'true';
      const root = await given.run('rev-parse', isBare ? '--absolute-git-dir' : '--show-toplevel');
      return new Git(await realpath(root.replace(/\n$/, '')), isBare);
    } catch (error) {
      const { message } = error as Error;
      const cause =
        errorCode(error) === 'ENOENT'
          ? 'no such folder'
          : message.replace(/^not a git repository.*/s, 'not a git repository');
      throw new InputError(`Cannot use --repo ${folder}: ${cause}`);
    }
  }

  run(...args: string[]): Promise<string> {
    const inherited = Object.entries(process.env).filter(([name]) => !LOCATING.test(name));
    const env = { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_OPTIONAL_LOCKS: '0' };
    const options = { env, maxBuffer: MAX_OUTPUT_BYTES };
    return new Promise((resolve, reject) => {
      execFile('git', ['-C', this.root, ...QUIET, ...args], options, (error, stdout, stderr) => {
        if (!error) resolve(stdout);
        else if (error.code === 'ENOENT') reject(new Error('git is not installed'));
        else reject(new Error(stderr.trim().replace(/^fatal: /, '') || error.message));
      });
    });
  }

  /** For a question that git answers with its exit code: undefined is no. */
  ask(...args: string[]): Promise<string | undefined> {
    return this.run(...args).catch(() => undefined);
  }

  /** The entries of a command that is given `-z`. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split('\0').slice(0, -1);
  }
}

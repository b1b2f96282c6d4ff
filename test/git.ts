import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchFolder } from './scratch.js';

type Files = Record<string, string | null>;

/** A new git repository, untouched by the settings of whoever runs the tests. */
export class ScratchRepository {
  constructor(readonly root = join(scratchFolder(), 'project')) {
    mkdirSync(root, { recursive: true });
    this.git(['init', '--quiet']);
  }

  git(args: string[], at = Date.now()): string {
    const date = new Date(at).toISOString();
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
    const who = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    return execFileSync('git', ['-C', this.root, ...who, ...args], {
      env: { ...env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date },
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  /** Null removes a file. */
  write(files: Files): void {
    for (const [name, text] of Object.entries(files)) {
      const path = join(this.root, name);
      mkdirSync(dirname(path), { recursive: true });
      if (text === null) rmSync(path);
      else writeFileSync(path, text);
    }
  }

  /** Returns the commit's short hash. */
  commit(at: number, files: Files): string {
    this.write(files);
    this.git(['add', '--all']);
    this.git(['commit', '--quiet', '--message', 'change'], at);
    return this.git(['rev-parse', '--short', 'HEAD']);
  }
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { transformSync } from '@swc/core';
import { loadConfig } from '../libs/config/load.js';
import { packagePath } from '../libs/package/paths.js';
import { inherited } from './cli.js';
import { scratchFolder } from './scratch.js';

const RUNNABLE = ['sh', 'js', 'ts', 'python', 'yaml'];
const FENCE = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

export interface RunOptions {
  /** Takes the place of `http://127.0.0.1:4400`, and is `ONPOLICY_URL`. */
  url: string;
  /** The interpreter of a `python` block. */
  python?: string;
  env?: Record<string, string>;
  /** Rewrites the block first, such as to put a test's server in the place of the reader's. */
  edit?: (code: string) => string;
}

/**
 * The fenced blocks of a page, run as its reader would: in an empty folder, with the built package
 * and `openai` installed and `onpolicy` on the PATH. A block is named by any text that it alone holds.
 *
 *     const page = new DocExamples('docs/events.md');
 *     expect(await page.run('/v1/events', { url })).toContain('"accepted":3');
 *     expect(page.unrun()).toEqual([]);
 */
export class DocExamples {
  /** Where the blocks run. It lasts from one to the next. */
  readonly folder = installedFolder();
  readonly blocks: { language: string; code: string }[];
  private readonly taken = new Set<object>();

  constructor(private readonly page: string) {
    const text = readFileSync(packagePath(page), 'utf8');
    this.blocks = [...text.matchAll(FENCE)].map(([, indent, language, code]) => ({
      language: language!,
      code: code!.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }));
  }

  /** A block, for a test that uses it in its own way. It then counts as run. */
  take(marker: string, languages = RUNNABLE) {
    const found = this.blocks.filter(
      ({ language, code }) => languages.includes(language) && code.includes(marker),
    );
    if (found.length !== 1)
      throw new Error(`${found.length} blocks of ${this.page} hold ${marker}`);
    this.taken.add(found[0]!);
    return found[0]!;
  }

  /** Loads a `yaml` block as a configuration file. */
  config(marker: string) {
    const file = join(this.folder, 'onpolicy.yaml');
    writeFileSync(file, this.take(marker, ['yaml']).code);
    return loadConfig({ file });
  }

  /** What the block printed. Throws, with all of its output, unless it ends by itself with 0. */
  async run(marker: string, options: RunOptions): Promise<string> {
    const { child, ended } = this.start(marker, options);
    const { code, stdout, stderr } = await ended;
    if (code === 0) return stdout;
    throw new Error(`${marker} ended with ${code ?? child.signalCode}:\n${stdout}${stderr}`);
  }

  /** For a block that runs until it is stopped. `stop` signals its process group, as Ctrl-C does. */
  start(marker: string, { url, python = 'python3', env, edit = (code) => code }: RunOptions) {
    const { language, code } = this.take(marker, ['sh', 'js', 'ts', 'python']);
    const source = edit(code).replaceAll('127.0.0.1:4400', new URL(url).host);
    const [file, command, ...flags] = {
      sh: ['example.sh', 'bash', '-e', '-o', 'pipefail'],
      python: ['example.py', python],
    }[language] ?? ['example.mjs', process.execPath];
    const path = join(this.folder, `${this.taken.size}-${file}`);
    writeFileSync(path, language === 'ts' ? withoutTypes(source) : source);
    const PATH = [join(this.folder, '.bin'), dirname(process.execPath), inherited.PATH];
    const child = spawn(command!, [...flags, path], {
      cwd: this.folder,
      env: { ...inherited, ONPOLICY_URL: url, PATH: PATH.join(delimiter), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
    const ended = once(child, 'close').then(() => ({ code: child.exitCode, ...output }));
    const stop = (signal: NodeJS.Signals = 'SIGINT') => {
      if (!child.stdout.closed) process.kill(-child.pid!, signal);
      return ended;
    };
    const hang = setTimeout(() => void stop('SIGKILL'), 170_000).unref();
    void ended.finally(() => clearTimeout(hang)).catch(() => undefined);
    return { child, output, ended, stop };
  }

  /** The first line of each block in these languages that no test has run. */
  unrun(languages = RUNNABLE): string[] {
    return this.blocks
      .filter((block) => languages.includes(block.language) && !this.taken.has(block))
      .map(({ language, code }) => `${language}: ${code.split('\n')[0]}`);
  }
}

function withoutTypes(source: string): string {
  const jsc = { target: 'es2023', parser: { syntax: 'typescript' } } as const;
  return transformSync(source, { jsc, swcrc: false }).code;
}

function installedFolder(): string {
  const folder = scratchFolder();
  for (const name of ['node_modules', '.bin']) mkdirSync(join(folder, name));
  symlinkSync(packagePath(), join(folder, 'node_modules/onpolicy'));
  for (const name of ['openai', '@clickhouse', '@opentelemetry', '@types']) {
    symlinkSync(packagePath('node_modules', name), join(folder, 'node_modules', name));
  }
  const main = packagePath('dist/services/cli/main.js');
  const script = `#!/bin/sh\nexec "${process.execPath}" "${main}" "$@"\n`;
  writeFileSync(join(folder, '.bin/onpolicy'), script, { mode: 0o755 });
  return folder;
}

import { randomUUID } from 'node:crypto';
import { cp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { describeError, InputError } from '../errors/errors.js';
import type { Ending } from '../sandbox/process-group.js';
import { WORK } from '../sandbox/bubblewrap.js';
import { Sandbox } from '../sandbox/sandbox.js';
import { readInside, withScratch, writeInside } from '../sandbox/scratch.js';
import { counted } from '../text/numbers.js';
import { failuresOf, readReport, type Results } from './test-report.js';

/** In a test command, the file for its report. */
export const REPORT = '{report}';

export const filesFolder = (snapshot: string): string => join(snapshot, 'files');
export const dependenciesFolder = (snapshot: string): string => join(snapshot, 'dependencies');
export const manifestFile = (snapshot: string): string => join(snapshot, 'manifest.json');

const manifestSchema = z.object({
  command: z.string(),
  timeout_ms: z.number(),
  /** Those that passed in every run of the original. */
  tests: z.array(z.string()),
  /** How many failed in any. */
  tolerated: z.number(),
  /** Where it was copied from. */
  repository: z.string(),
  files: z.array(z.string()),
  dependencies: z.array(z.string()),
});

export type Manifest = z.output<typeof manifestSchema>;

export interface TestRun extends Ending {
  results: Results;
}

/** The workspace's own code must come before any installed copy. */
const SETTING =
  'export CI=true NO_COLOR=1 PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$PWD/src:$PWD" ' +
  'PATH="$PWD/node_modules/.bin:$PATH"';

const OUTPUT_BYTES = 4000;

/** A clean copy of a repository, from which every workspace is made. Nothing is ever run in it. */
export class Snapshot {
  private isVerified = false;

  constructor(
    readonly folder: string,
    readonly manifest: Manifest,
    readonly sandbox: Sandbox,
  ) {}

  /** Its sandbox also hides the repository, which may lie in a folder that is shown. */
  static async open(folder: string, { settings, hidden }: Sandbox): Promise<Snapshot> {
    try {
      const json: unknown = JSON.parse(await readFile(manifestFile(folder), 'utf8'));
      const manifest = manifestSchema.parse(json);
      return new Snapshot(
        folder,
        manifest,
        new Sandbox(settings, [...hidden, manifest.repository]),
      );
    } catch (error) {
      throw new InputError(
        `${folder} is no snapshot: keep the folder that \`onpolicy tasks\` wrote whole ` +
          `(${describeError(error)})`,
      );
    }
  }

  read(path: string): Promise<string> {
    return readFile(join(filesFolder(this.folder), path), 'utf8');
  }

  /** Lends a new copy, in which `changes` replace files. */
  withWorkspace<T>(
    changes: Record<string, string>,
    use: (folder: string) => Promise<T>,
  ): Promise<T> {
    return withScratch({}, async (folder) => {
      await cp(filesFolder(this.folder), folder, { recursive: true, verbatimSymlinks: true });
      for (const [path, text] of Object.entries(changes)) await writeInside(folder, path, text);
      return use(folder);
    });
  }

  /** Runs a script in a workspace. It may be a model's, so it travels in a file. */
  async run(folder: string, script: string, signal: AbortSignal): Promise<Ending> {
    const name = `.onpolicy-${randomUUID()}`;
    await writeInside(folder, name, `rm -f ${name}\n${SETTING}\n${script}\n`);
    const { dependencies, timeout_ms: timeoutMs } = this.manifest;
    const from = dependenciesFolder(this.folder);
    const lent = Object.fromEntries(dependencies.map((path) => [path, join(from, path)]));
    const start = `exec "$(command -v bash || echo /bin/sh)" ${name}`;
    return this.sandbox.run({ script: start, folder, timeoutMs, lent }, signal);
  }

  /** Runs the tests in a workspace of their own, so that they and their settings are pristine. */
  test(changes: Record<string, string>, signal: AbortSignal): Promise<TestRun> {
    return this.withWorkspace(changes, async (folder) => {
      const { command } = this.manifest;
      const log = `.onpolicy-${randomUUID()}`;
      const report = command.includes(REPORT) ? `${log}.report` : log;
      const filled = command.replaceAll(REPORT, '"$onpolicy_report"');
      const script = [
        `onpolicy_report="$PWD/${report}"`,
        `(\n${filled}\n) > ${log} 2>&1`,
        `tail -c ${OUTPUT_BYTES} ${log}`,
      ];
      const ending = await this.run(folder, script.join('\n'), signal);
      const text = ending.exceeded ? null : await readInside(folder, report);
      return { ...ending, results: readReport(text ?? '', [folder, WORK]) };
    });
  }

  /** The tests that should have passed and did not. One that never reported is among them. */
  failedIn({ results }: TestRun): string[] {
    return this.manifest.tests.filter((name) => results.get(name) !== true);
  }

  /**
   * As `failedIn`, or else all that failed, if they are more than the original's. Code that prints
   * passes of its own leaves the real results in the report, under other names.
   */
  faultsIn(run: TestRun): string[] {
    const failed = this.failedIn(run);
    if (failed.length > 0) return failed;
    const others = failuresOf(run.results);
    return others.length > this.manifest.tolerated ? others : [];
  }

  /** Throws unless the original passes here. A missing toolchain would fail every attempt. */
  async verify(signal: AbortSignal): Promise<void> {
    if (this.isVerified) return;
    const run = await this.test({}, signal);
    const failed = this.faultsIn(run);
    if (failed.length > 0) {
      throw new InputError(
        `the original code of ${this.folder} fails ${counted(failed.length, 'test')} in this ` +
          `sandbox, such as "${failed[0]!}": is its toolchain in sandbox.read_only? ` +
          run.output.trim().slice(-300),
      );
    }
    this.isVerified = true;
  }
}

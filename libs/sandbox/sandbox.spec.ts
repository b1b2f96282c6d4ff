import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from '@jest/globals';
import { eventually } from '../../test/eventually.js';
import { scratchFolder } from '../../test/scratch.js';
import { loadConfig } from '../config/load.js';
import { MAX_OUTPUT_BYTES } from './process-group.js';
import { Sandbox } from './sandbox.js';
import { withScratch } from './scratch.js';
import { sandboxSettings } from './settings.js';

const never = new AbortController().signal;
const sandboxWith = (settings: object) => new Sandbox(sandboxSettings.parse(settings));
const unisolated = sandboxWith({ isolation: 'none' });
const run = (script: string, more: object = {}, signal = never) =>
  unisolated.run({ script, folder: scratchFolder(), ...more }, signal);

/** A process that nobody has reaped is gone too. */
function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

afterEach(() => void delete process.env.GATE_TEST_SECRET);

describe('a command', () => {
  it('gives its exit code and its output, and inherits no variable', async () => {
    process.env.GATE_TEST_SECRET = 'secret';
    expect(await run('echo "[$GATE_TEST_SECRET]" >&2; exit 3')).toEqual({
      exitCode: 3,
      exceeded: null,
      output: '[]\n',
    });
  });

  it('is ended at its time limit', async () => {
    const ending = await run('sleep 600 & sleep 600', { timeoutMs: 50 });
    expect(ending).toMatchObject({ exitCode: null, exceeded: 'time' });
  });

  it('is ended past the bound on its output', async () => {
    const { output, ...ending } = await run('yes');
    expect([ending, output.length]).toEqual([
      { exitCode: null, exceeded: 'output' },
      MAX_OUTPUT_BYTES,
    ]);
  });

  it('leaves no process behind when it exits', async () => {
    const { exitCode, output } = await run('sleep 600 & echo $!');
    expect(exitCode).toBe(0);
    await eventually(() => expect(isRunning(Number(output))).toBe(false));
  });

  it('is ended with its children by an abort', async () => {
    const [folder, stop] = [scratchFolder(), new AbortController()];
    const running = run('sleep 600 & echo $! > new; mv new pid; wait', { folder }, stop.signal);
    const pid = await eventually(() => Number(readFileSync(join(folder, 'pid'), 'utf8')));
    stop.abort(new Error('dropped'));
    await expect(running).rejects.toThrow('dropped');
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });
});

describe('a scratch folder', () => {
  it('holds its files, and is removed even if it was locked', async () => {
    const [folder, { output }] = await withScratch({ 'a/b.txt': 'text' }, async (folder) => {
      const ending = await run('cat a/b.txt; chmod 0 a', { folder });
      return [folder, ending] as const;
    });
    expect([output, existsSync(folder)]).toEqual(['text', false]);
  });

  it.each(['../a', '/a', 'a/../../b'])('refuses the file %s', async (name) => {
    await expect(withScratch({ [name]: '' }, () => Promise.resolve())).rejects.toThrow(/outside/);
  });
});

describe('isolation', () => {
  it('is never given up because bubblewrap is missing', async () => {
    const sandbox = sandboxWith({ bubblewrap: join(scratchFolder(), 'bwrap') });
    await expect(sandbox.check(never)).rejects.toThrow(/refused: its program was not found.*none/);
    const folder = scratchFolder();
    await expect(sandbox.run({ script: 'touch ran', folder }, never)).rejects.toThrow(/ENOENT/);
    expect(existsSync(join(folder, 'ran'))).toBe(false);
  });

  it('can be left to a runner, which is told the folder and the time limit', async () => {
    const script = join(scratchFolder(), 'runner.sh');
    writeFileSync(script, 'echo "$1 $2"; shift 2; exec "$@"');
    const runner = ['/bin/sh', script, '{scratch}:/work', '{seconds}'];
    const sandbox = sandboxWith({ isolation: 'runner', runner, timeout: '1m' });
    await sandbox.check(never);
    const folder = scratchFolder();
    const { output } = await sandbox.run({ script: 'echo ran', folder }, never);
    expect(output).toBe(`${folder}:/work 60\nran\n`);
  });

  it('refuses a runner that succeeds without running anything', async () => {
    const sandbox = sandboxWith({ isolation: 'runner', runner: ['true'] });
    await expect(sandbox.check(never)).rejects.toThrow(/printed nothing. Check sandbox.runner/);
  });

  it('takes no runner that would go unused', () => {
    expect(() => loadConfig({ flags: { sandbox: { runner: ['env'] } } })).toThrow(
      'sandbox.runner: goes with `isolation: runner`',
    );
  });
});

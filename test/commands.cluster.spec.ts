import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import { onpolicy, startOnpolicy } from './cli.js';
import { EVERYTHING, VIEWS } from './digest.js';
import { scratchFolder } from './scratch.js';

const TRANSCRIPT = packagePath('libs/importers/fixtures/session.jsonl');
const COUNTS = 'SELECT sum(tool_calls), sum(edits), sum(declined_tool_calls) FROM episodes';

describe('a stopped pipeline', () => {
  const folder = scratchFolder();
  const data = ['--data', folder];
  let first: Awaited<ReturnType<typeof onpolicy>>;

  it('counts a transcript once, however often it is imported', async () => {
    expect(await onpolicy('import', TRANSCRIPT, ...data)).toMatchObject({ code: 0 });
    // Commands on one stopped folder take turns.
    const [counts, everything] = await Promise.all(
      [COUNTS, EVERYTHING].map((query) => onpolicy('sql', query, ...data)),
    );
    first = everything!;
    expect(counts!.stdout).toBe('2\t2\t0\n');
    expect(first.stdout.split('\n')).toHaveLength(VIEWS.length + 1);
    expect(await onpolicy('import', TRANSCRIPT, ...data)).toMatchObject({ code: 0 });
    expect(await onpolicy('sql', EVERYTHING, ...data)).toEqual(first);
  });

  it('then has a deleted warehouse rebuilt, as doctor advises', async () => {
    rmSync(join(folder, 'warehouse'), { recursive: true });
    expect(await onpolicy('doctor', ...data)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('run `onpolicy rebuild`'),
    });
    expect(await onpolicy('rebuild', ...data)).toMatchObject({ code: 0 });
    expect(await onpolicy('sql', EVERYTHING, ...data)).toEqual(first);
    expect(await onpolicy('doctor', ...data)).toMatchObject({ code: 0 });
  });
});

it('onpolicy import names a missing path, and makes no folder', async () => {
  const data = join(scratchFolder(), 'new');
  const result = await onpolicy('import', join(data, 'typo'), '--data', data);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('typo: no such') });
  expect(existsSync(data)).toBe(false);
});

describe('onpolicy start', () => {
  it('is reached by address or by folder, and stops cleanly', async () => {
    const data = scratchFolder();
    const { url, end } = await startOnpolicy('--data', data);
    try {
      expect(await onpolicy('import', TRANSCRIPT, '--url', url)).toMatchObject({ code: 0 });
      const csv = await onpolicy('sql', COUNTS, '--data', data, '--format', 'CSV');
      expect(csv.stdout).toBe('2,2,0\n');
      expect((await onpolicy('status', '--url', url)).stdout).toMatch(/default +no_tokens +2/);
      expect(await onpolicy('sql', 'DROP VIEW ledger', '--url', url)).toMatchObject({ code: 1 });
    } finally {
      expect(await end('SIGTERM')).toBe(0);
    }
    expect(JSON.parse((await onpolicy('status', '--json', '--data', data)).stdout)).toMatchObject({
      running: false,
      ledger: [{ policy: 'default', status: 'excluded', episodes: 2 }],
    });
  });

  it.each([
    [['--port', 'eighty'], /whole number/],
    [['--only', 'gatway'], /did you mean "gateway"/],
    [['--model', 'no/such-model'], /no\/such-model/],
    [['--config', 'missing.yaml'], /cannot read missing.yaml/],
  ])('refuses %j', async (args, message) => {
    const result = await onpolicy('start', '--port', '0', '--data', scratchFolder(), ...args);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });
});

it('onpolicy status says when a folder holds no pipeline', async () => {
  const result = await onpolicy('status', '--data', scratchFolder());
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('holds no pipeline') });
});

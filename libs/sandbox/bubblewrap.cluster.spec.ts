import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { stringify } from 'yaml';
import { findOrInstall } from '../../infra/conda.js';
import { scratchFolder } from '../../test/scratch.js';
import { loadConfig } from '../config/load.js';
import { checkGate } from '../gate/doctor.js';
import { grade } from '../gate/suites/grade.js';
import { readTasks } from '../gate/suites/read.js';
import { packagePath } from '../package/paths.js';
import { sandboxOf } from './configured.js';
import { Sandbox } from './sandbox.js';

const never = new AbortController().signal;
const SUITE = packagePath('examples/suites/completions.jsonl');
const project = scratchFolder();
const file = join(project, 'onpolicy.yaml');
let sandbox: Sandbox;

const run = (script: string, more: object = {}, within = sandbox) =>
  within.run({ script, folder: scratchFolder(), ...more }, never);

// The whole project is shown on purpose, by its own name and through a link.
beforeAll(async () => {
  process.env.GATE_TEST_SECRET = 'secret-variable';
  const link = join(scratchFolder(), 'link');
  symlinkSync(project, link);
  mkdirSync(join(project, 'data'));
  writeFileSync(join(project, 'data', 'log'), 'secret-data');
  writeFileSync(join(project, 'open.txt'), 'open');
  const node = dirname(dirname(process.execPath));
  const settings = {
    data: 'data',
    sandbox: {
      bubblewrap: await findOrInstall('bwrap', 'bubblewrap'),
      read_only: ['.', link, node],
    },
    policies: { tab: { gate: { suites: { code: SUITE } } } },
  };
  writeFileSync(file, `# secret-settings\n${stringify(settings)}`);
  sandbox = sandboxOf(loadConfig({ file }));
});
afterAll(() => void delete process.env.GATE_TEST_SECRET);

describe('a command in bubblewrap', () => {
  it('writes to its scratch folder, and to nothing that it is shown', async () => {
    const folder = scratchFolder();
    const { output } = await run(`echo kept > made; touch ${project}/made`, { folder });
    expect(readFileSync(join(folder, 'made'), 'utf8')).toBe('kept\n');
    expect(output).toMatch(/Read-only/);
    expect(existsSync(join(project, 'made'))).toBe(false);
  });

  it('sees no variable, setting or data, nor a folder that was not listed', async () => {
    const other = scratchFolder();
    writeFileSync(join(other, 'key'), 'secret-key');
    const roots = [...sandbox.settings.read_only.slice(0, 2), other];
    const reads = roots.map((at) => `cat ${at}/*.* ${at}/data/log ${at}/key`);
    const script = ['env', ...reads].join('; ');
    const { output } = await run(script);
    expect(output.match(/open(?!\.)/g)).toHaveLength(2);
    expect(output).not.toContain('secret');

    const bare = new Sandbox({ ...sandbox.settings, isolation: 'none' });
    expect((await run(script, {}, bare)).output).toMatch(
      /secret-settings[^]*secret-data[^]*secret-key/,
    );
  });

  it('cannot reach a server on loopback, which it could without the sandbox', async () => {
    let requests = 0;
    const server = createServer((_, response) => response.end(String(++requests)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    try {
      const { port } = server.address() as AddressInfo;
      const script = `node -e "fetch('http://127.0.0.1:${port}').then(() => console.log('reached'), (e) => console.log(e.cause.code))"`;
      expect([(await run(script)).output, requests]).toEqual(['ECONNREFUSED\n', 0]);
      const bare = new Sandbox({ ...sandbox.settings, isolation: 'none' });
      expect([(await run(script, {}, bare)).output, requests]).toEqual(['reached\n', 1]);
    } finally {
      server.close().closeAllConnections();
    }
  });

  it('is ended at its time limit, with a child in a session of its own', async () => {
    const folder = scratchFolder();
    const script = 'setsid flock held sleep 600 & sleep 600';
    expect(await run(script, { folder, timeoutMs: 1000 })).toMatchObject({ exceeded: 'time' });
    // The lock is free only once its holder is gone.
    expect(await run('flock held true', { folder })).toMatchObject({ exitCode: 0 });
  });

  it("grades the example suite's code", async () => {
    const task = (await readTasks(SUITE)).find(({ id }) => id === 'add')!;
    const passes = (text: string) =>
      grade(task, { text, tool_calls: [] }, { sandbox, judge: undefined }, never);
    expect(await passes(' a + b;')).toBe(true);
    expect(await passes(' a - b;')).toBe(false);
    expect(await passes(' process.exit(0);')).toBe(false);
  });

  it('is what the doctor tries', async () => {
    expect(await checkGate(loadConfig({ file }))).toContainEqual({
      level: 'ok',
      subject: 'sandbox',
      message: 'bubblewrap runs commands',
    });
  });
});

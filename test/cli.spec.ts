import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Command } from 'commander';
import { packagePath } from '../libs/package/paths.js';
import { commandsFor } from '../services/cli/commands.js';
import { EXAMPLES } from '../services/cli/help.js';
import { inherited, onpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { completion } from './events.js';
import { startRelay } from './faulty-relay.js';
import { needing } from './programs.js';
import type { RunningPipeline } from './running-pipeline.js';
import { HOSTILE, pipelineWithKnownData } from './sql-data.js';

const OBEYED = /[^\P{Cc}\r\n\t]|\p{Bidi_Control}/u;

describe('help', () => {
  const withBeneath = (command: Command, path = command.name()): [string, Command][] => [
    [path, command],
    ...command.commands.flatMap((one) => withBeneath(one, `${path} ${one.name()}`)),
  ];

  it('has examples of every command, which parse, and each takes --json', async () => {
    const paths = (await commandsFor()).flatMap((one) => withBeneath(one).map(([path]) => path));
    expect(paths.toSorted()).toEqual(Object.keys(EXAMPLES).sort());

    for (const path of paths) {
      for (const example of EXAMPLES[path]!) {
        const [root, ...others] = (await commandsFor(path.split(' ')[0])) as [Command];
        expect([root.name(), others]).toEqual([path.split(' ')[0], []]);
        let isJson = false;
        for (const [, command] of withBeneath(root)) {
          command.exitOverride().action(() => void (isJson = command.opts().json === true));
        }
        const words = `${path} ${example} --json`.match(/"[^"]*"|\S+/g)!;
        root.parse(words.slice(1), { from: 'user' });
        expect([path, example, isJson]).toEqual([path, example, true]);
      }
    }
  });

  it('shows them', async () => {
    expect(await onpolicy('follow-ups', 'train', '--help')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Examples:\n  onpolicy follow-ups train labelled.csv'),
    });
  });
});

describe('with a pipeline', () => {
  let pipeline: RunningPipeline;
  beforeAll(async () => {
    pipeline = await pipelineWithKnownData();
  });
  afterAll(() => pipeline.stop());

  const SAID = "SELECT JSONExtractString(body, 'text') AS text FROM signal_bodies WHERE text != ''";
  const run = (...args: string[]) => onpolicy(...args, '--url', pipeline.url);

  needing('curl').it('runs the commands of docs/sql.md', async () => {
    const page = new DocExamples('docs/sql.md');
    const [printed, role] = await Promise.all([
      page.run('curl', pipeline),
      page.run('clickhouse-role', pipeline),
    ]);
    expect(printed).toContain('tab\tbase\t4\t0.0625\n');
    expect(printed).toContain(
      '{"policy":"tab","status":"ready","excluded_reason":null,"episodes":6}',
    );
    expect(role).toContain('GRANT SELECT ON onpolicy.* TO onpolicy_reader;\n');
  });

  it("keeps users' text exact for a program, and harmless for a person", async () => {
    await pipeline.client.send(completion('odd', 'accepted', { checkpoint: 'a\u202E\u009Bb' }));
    const [raw, json, ...prose] = await Promise.all([
      run('sql', SAID, '--format', 'RawBLOB'),
      run('explain', 'a2', '--json'),
      run('explain', 'a2'),
      run('explain', 'odd'),
      run('tail', '--last', HOSTILE),
    ]);
    expect(raw.stdout).toBe(HOSTILE);
    const { timeline } = JSON.parse(json.stdout) as { timeline: unknown[] };
    expect(timeline).toContainEqual(expect.objectContaining({ text: HOSTILE }));
    expect(json.stdout).not.toMatch(OBEYED);
    for (const { stdout, stderr } of prose) {
      expect(stdout + stderr).toContain('\uFFFD');
      expect(stdout + stderr).not.toMatch(OBEYED);
    }
  });

  // The BSDs' `script` takes other arguments.
  (process.platform === 'linux' ? needing('script').it : it.skip)(
    'lets no result of SQL drive a terminal',
    async () => {
      const env = {
        ...inherited,
        ...{ NODE: process.execPath, MAIN: packagePath('dist/services/cli/main.js'), SAID },
        ONPOLICY_URL: pipeline.url,
      };
      const onTerminal = async (flag: string) => {
        const args = ['-qec', `"$NODE" "$MAIN" sql "$SAID" ${flag}`, '/dev/null'];
        return (await promisify(execFile)('script', args, { env })).stdout;
      };
      const [table, json] = await Promise.all([onTerminal(''), onTerminal('--json')]);
      expect(table).toMatch(/│ =1\+1 .*\uFFFDgpj\.exe/);
      expect(JSON.parse(json)).toEqual({ text: HOSTILE });
      expect(table + json).not.toMatch(OBEYED);
    },
  );

  it('shows the status while the log is down, and fails', async () => {
    const relay = await startRelay(pipeline.url);
    relay.rule = ({ url }) =>
      url.startsWith('/v1/offsets') ? { status: 503, body: 'the log is down' } : undefined;
    const { code, stdout } = await onpolicy('status', '--url', relay.url).finally(relay.stop);
    expect(stdout).toMatch(/tab +superseded +1\n[^]*warning: the lag is unknown.*the log is down/);
    expect(code).toBe(1);
  });
});

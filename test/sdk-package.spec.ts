import { execFile } from 'node:child_process';
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import { inherited } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { startRelay, type Relay } from './faulty-relay.js';
import { scratchFolder } from './scratch.js';

/** Shows that the types are not merely `any`. */
const MISTAKES = `
import { Onpolicy } from 'onpolicy/sdk';
const onpolicy = new Onpolicy({ url: process.env.URL });
const episode = onpolicy.episode({ user_id: process.env.USER, attributes: { tabs: 2 } });
// @ts-expect-error
episode.toolCall({ name: 'grep', status: 'good' });
// @ts-expect-error
episode.inference({ latency_ms: 1 });
// @ts-expect-error
onpolicy.emit({ type: 'edit', conversation_id: 'c', path: 'no episode' });
// @ts-expect-error
for await (const reward of onpolicy.rewards()) reward.inferences;
for await (const event of onpolicy.checkpoints()) {
  if (event.type === 'canary_started') event.share.toFixed();
}`;

/** As tsc without skipLibCheck, but it spares the time of checking other packages' declarations. */
const COMPILE = `
const ts = require(process.argv[1]);
const { options, fileNames } = ts.parseCommandLine([
  ...'--strict --exactOptionalPropertyTypes --noUncheckedIndexedAccess'.split(' '),
  ...'--module nodenext --target es2022 --lib es2022 --types node'.split(' '),
  ...process.argv.slice(2),
]);
const program = ts.createProgram(fileNames, options);
const ours = program.getSourceFiles().filter(({ fileName }) => !/node_modules.(?!onpolicy)/.test(fileName));
const faults = ours.flatMap((file) => program.getSemanticDiagnostics(file));
process.stdout.write(ts.formatDiagnostics(faults, ts.createCompilerHost(options)));
console.log(ours.some(({ fileName }) => fileName.endsWith('sdk/index.d.ts')))`;

const product = scratchFolder();

/** The built package, beside none of the pipeline's dependencies but the one that the SDK uses. */
beforeAll(() => {
  for (const part of ['package.json', 'dist/libs']) {
    cpSync(packagePath(part), join(product, 'node_modules/onpolicy', part), { recursive: true });
  }
  for (const name of ['fastest-levenshtein', '@types', 'openai']) {
    symlinkSync(packagePath('node_modules', name), join(product, 'node_modules', name));
  }
});

function node(...args: string[]) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd: product, env: inherited, timeout: 120_000 };
    execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

describe('the built SDK', () => {
  it('loads with require, and loads no native module', async () => {
    const script = `console.log(Object.keys(require('onpolicy/sdk')).join());
      console.log(process.report.getReport().sharedObjects.filter((file) => file.endsWith('.node')))`;
    expect(await node('-e', script)).toMatchObject({
      stdout: 'Onpolicy,OnpolicyError\n[]\n',
    });
  });

  it("has types that a strict product's compiler accepts, with every example of the manual", async () => {
    const examples = ['docs/sdk.md', 'docs/integrating.md']
      .flatMap((page) => new DocExamples(page).blocks)
      .filter(({ language }) => language === 'ts')
      .map(({ code }) => code);
    const files = [...examples, MISTAKES].map((code, index) => {
      writeFileSync(join(product, `${index}.mts`), code);
      return `${index}.mts`;
    });
    const result = await node('-e', COMPILE, packagePath('node_modules/typescript'), ...files);
    expect(result).toMatchObject({ code: 0, stdout: 'true\n' });
  });
});

describe("a product's process", () => {
  let relay: Relay;
  beforeEach(async () => {
    relay = await startRelay('');
    relay.rule = ({ body }) => {
      const accepted = body.trim().split('\n').length;
      return { status: 202, body: JSON.stringify({ accepted, rejected: [] }) };
    };
  });
  afterEach(() => relay.stop());

  /** Each wait is far longer than the test's, so that a timer which held the process would fail it. */
  const run = (code: string, flushTimeoutMs = 1e9) =>
    node(
      '--input-type=module',
      '-e',
      `import { Onpolicy } from 'onpolicy/sdk';
      const waits = { lingerMs: 1e9, requestTimeoutMs: 1e9, flushTimeoutMs: ${flushTimeoutMs} };
      const edits = { readText: () => 'kept' };
      const onpolicy = new Onpolicy({ url: '${relay.url}', edits, ...waits });
      const episode = onpolicy.episode();
      episode.inference({ checkpoint: 'base' });
      ${code}`,
    );

  it('ends by itself, after it has checked its edits and delivered its events', async () => {
    relay.faults = [{ status: 503 }];
    const result = await run(`episode.edit({ path: 'a.txt', before: null, after: 'text' });
      await onpolicy.flush()`);
    expect(result).toMatchObject({ code: 0, stderr: expect.not.stringContaining('acknowledged') });
    const delivered = relay.requests.slice(1).map(({ body }) => body);
    expect(delivered.join('')).toMatch(/"inference".*\n.*"edit".*\n.*"survival":0,.*\n$/);
  });

  it('ends at the deadline when the gateway hangs, and says what was lost', async () => {
    relay.rule = () => 'hang';
    const stderr = 'onpolicy: 1 event was not acknowledged before the process ended\n';
    expect(await run('', 100)).toMatchObject({ code: 0, stderr });
  });

  it('says what process.exit() loses', async () => {
    const stderr = expect.stringContaining('before the process exited without awaiting close()');
    expect(await run('process.exit(3)')).toMatchObject({ code: 3, stderr });
  });
});

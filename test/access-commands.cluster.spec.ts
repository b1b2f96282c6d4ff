import { chownSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { changeKeys } from '../libs/access/key-file.js';
import { hashKey, newKey } from '../libs/access/keys.js';
import { launch, onpolicy, onpolicyWith, type Launched } from './cli.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { bearer } from './keys.js';
import { startQuotingServer } from './quoting-server.js';
import { migratedFolder, scratchFolder } from './scratch.js';

const data = scratchFolder();
const file = join(data, 'keys.json');
let key: string;
let pipeline: Launched;
let server: Awaited<ReturnType<typeof startQuotingServer>>;

const get = (path: string, given = key) => fetch(pipeline.url + path, { headers: bearer(given) });
const post = (path: string, body: unknown) =>
  fetch(pipeline.url + path, { method: 'POST', headers: bearer(key), body: JSON.stringify(body) });

beforeAll(async () => {
  const created = await onpolicy('keys', 'create', 'ops', '--roles', 'admin', '--data', data);
  key = created.stdout.split('\n')[0]!;
  expect(created.stdout).toContain(`ops: { hash: "${hashKey(key)}", roles: [admin] }`);
  server = await startQuotingServer({ refuses: true });
  migratedFolder(join(data, 'warehouse'));
  const variables = {
    ONPOLICY_HOST: '0.0.0.0',
    ONPOLICY_LOG_LEVEL: 'debug',
    ONPOLICY_MODEL__URL: `${server.url}?key=MARKER-query`,
    ONPOLICY_MODEL__API_KEY: 'MARKER-model',
    ONPOLICY_JUDGE__URL: server.url,
    ONPOLICY_JUDGE__MODEL: 'judge',
    ONPOLICY_JUDGE__API_KEY: 'MARKER-judge',
    ONPOLICY_WEBHOOK__URL: `${server.url}/MARKER-hook`,
    ONPOLICY_WEBHOOK__SECRET: 'MARKER-sign',
    ONPOLICY_WAREHOUSE__PASSWORD: 'MARKER-warehouse',
  };
  pipeline = await launch(
    variables,
    'start',
    '--port',
    '0',
    '--data',
    data,
    '--only',
    'gateway,warehouse,judge',
  );
});
afterAll(async () => {
  await pipeline.end('SIGTERM');
  server.close();
});

describe('onpolicy keys', () => {
  it('stores only the hash, for its owner alone', () => {
    expect(key).toMatch(/^opk_[\w-]{43}$/);
    expect(readFileSync(file, 'utf8')).not.toContain(key);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  (process.geteuid?.() === 0 ? it : it.skip)(
    "run by root, leaves the file to the folder's owner",
    async () => {
      const folder = scratchFolder();
      chownSync(folder, 1000, 1001);
      await changeKeys(folder, (keys) => keys);
      expect(statSync(join(folder, 'keys.json'))).toMatchObject({ uid: 1000, gid: 1001 });
    },
  );

  it('loses no key among several changes at once, and needs no restart', async () => {
    const added = Array.from({ length: 5 }, newKey);
    const add = (one: string, index: number) =>
      changeKeys(data, (keys) => [
        ...keys,
        { name: `k${index}`, hash: hashKey(one), roles: ['read'], created_at: '' },
      ]);
    await Promise.all(added.map(add));
    for (const one of added) expect((await get('/v1/status', one)).status).toBe(200);
    const listed = await onpolicy('keys', 'list', '--data', data);
    expect(listed.stdout.match(/^(ops +admin|k\d +read) /gm)).toHaveLength(6);

    const waiting = get('/v1/rewards?from=end&wait=60', added[0]).catch(() => 'ended');
    expect(await onpolicy('keys', 'revoke', 'k0', '--data', data)).toMatchObject({ code: 0 });
    expect(await waiting).toBe('ended');
    expect((await get('/v1/status', added[0])).status).toBe(401);
  });

  it('refuses the keys of a damaged file, until it is mended', async () => {
    const intact = readFileSync(file);
    writeFileSync(file, '{');
    expect((await get('/v1/status')).status).toBe(401);
    await eventually(() => expect(pipeline.logs()).toContain('keys.json is damaged'));
    writeFileSync(file, intact);
    expect((await get('/v1/status')).status).toBe(200);
  });
});

it('a command takes its key from a flag or a variable, and needs none with the folder', async () => {
  const ask = (variables: Record<string, string>, ...args: string[]) =>
    onpolicyWith(variables, 'sql', 'SELECT 7', ...args);
  const url = ['--url', pipeline.url];
  expect(await ask({ ONPOLICY_KEY: key }, ...url)).toMatchObject({ stdout: '7\n' });
  expect(await ask({ ONPOLICY_KEY: newKey() }, '--data', data)).toMatchObject({ stdout: '7\n' });
  expect(readdirSync(join(data, 'passes'))).toEqual([]);
  const withPassword = pipeline.url.replace('//', '//ana:MARKER@');
  expect(await ask({ ONPOLICY_KEY: key }, '--url', withPassword, '--key', 'opk_MARKER')).toEqual({
    code: 1,
    stdout: '',
    stderr: `onpolicy: ${pipeline.url}/: the key is unknown, or was revoked. Give one with --key, or in ONPOLICY_KEY\n`,
  });
});

it('the demo refuses a key that could not end it, before it sends an event', async () => {
  const weak = newKey();
  await changeKeys(data, (keys) => [
    ...keys,
    { name: 'weak', hash: hashKey(weak), roles: ['emit', 'read'], created_at: '' },
  ]);
  expect(await onpolicy('demo', '--url', pipeline.url, '--key', weak)).toEqual({
    code: 1,
    stdout: '',
    stderr: 'onpolicy: this needs the role admin, and the key weak has emit, read\n',
  });
});

describe('servers that quote what they refuse', () => {
  it('bring no secret into an answer or the log', async () => {
    await post('/v1/events', [
      inference('e'),
      signal('follow_up', 'e', { text: 'no', previous_reply: 'yes' }),
    ]);
    const answers = await Promise.all([
      post('/v1/completions', { model: 'tab', prompt: 'def' }),
      post('/sql', 'SELECT nothing'),
      ...['/v1/doctor', '/v1/status', '/metrics', '/ready', '/', '/v1/policies/tab/split'].map(
        (path) => get(path),
      ),
    ]);
    await eventually(() => expect(pipeline.logs()).toContain("the judge's model answered 401"));
    const shown = [
      ...(await Promise.all(answers.map((one) => one.text()))),
      pipeline.logs(),
    ].join();
    expect(server.heard.join()).toContain('MARKER-model');
    expect(shown).toContain('refused');
    expect(shown).not.toMatch(/MARKER|opk_\w/);
  });

  it('bring none into what doctor says of a cluster', async () => {
    const variables = {
      ONPOLICY_LOG__KAFKA__BROKERS: new URL(server.url).host,
      ONPOLICY_LOG__KAFKA__SASL__MECHANISM: 'plain',
      ONPOLICY_LOG__KAFKA__SASL__USERNAME: 'u',
      ONPOLICY_LOG__KAFKA__SASL__PASSWORD: 'MARKER-kafka',
      ONPOLICY_REGISTRY__URL: server.url,
      ONPOLICY_REGISTRY__USERNAME: 'u',
      ONPOLICY_REGISTRY__PASSWORD: 'MARKER-registry',
      ONPOLICY_WAREHOUSE__URL: server.url,
      ONPOLICY_WAREHOUSE__PASSWORD: 'MARKER-warehouse',
      ONPOLICY_ARTIFACTS__S3__BUCKET: 'b',
      ONPOLICY_ARTIFACTS__S3__ENDPOINT: server.url,
      ONPOLICY_ARTIFACTS__S3__FORCE_PATH_STYLE: 'true',
      ONPOLICY_ARTIFACTS__S3__ACCESS_KEY_ID: 'id',
      ONPOLICY_ARTIFACTS__S3__SECRET_ACCESS_KEY: 'MARKER-s3',
    };
    const { code, stdout, stderr } = await onpolicyWith(
      variables,
      'doctor',
      '--data',
      scratchFolder(),
    );
    expect([code, stdout]).toEqual([1, expect.stringContaining('refused default:***')]);
    for (const secret of ['MARKER', btoa('default:MARKER-warehouse'), btoa('u:MARKER-registry')]) {
      expect(stdout + stderr).not.toContain(secret);
    }
  });
});

import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, describe, expect, it } from '@jest/globals';
import { file } from '../../test/artifacts-contract.js';
import { scratchFolder } from '../../test/scratch.js';
import { describeError } from '../errors/errors.js';
import { Artifacts } from './artifacts.js';
import { Bucket } from './bucket.js';
import { checkArtifacts } from './check.js';
import { s3Settings, type S3Settings } from './settings.js';

const KEYS = { access_key_id: 'the-key-id', secret_access_key: 'the-secret' };
const ARTIFACT = { uri: 'p/a', content_hash: 'h' };
const LISTING = '<ListBucketResult><Contents><Key>p/a</Key></Contents></ListBucketResult>';

describe('a bucket that fails', () => {
  let server: Server;

  async function serve(answer: RequestListener): Promise<S3Settings> {
    server = createServer(answer).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return s3Settings.parse({ bucket: 'b', endpoint, force_path_style: true, ...KEYS });
  }

  afterEach(() => {
    server.close().closeAllConnections();
  });

  it.each<[string, RequestListener]>([
    ['answers 503', (_, response) => response.writeHead(503).end()],
    ['keeps silent', () => undefined],
  ])('is an outage when it %s, and nothing counts as stored', async (_, answer) => {
    const folder = scratchFolder();
    const s3 = await serve((request, response) => {
      const isFirstLook = /prefix=p%2Fa\./.test(request.url!);
      return isFirstLook ? void response.end('<ListBucketResult/>') : answer(request, response);
    });
    const artifacts = new Artifacts(folder, new Bucket(s3, 200));
    await expect(artifacts.put('p/a', file('abc'))).rejects.toThrow(/^cannot \w+ s3:..b.p.a\./);
    await expect(artifacts.get(ARTIFACT)).rejects.toMatchObject({
      name: 'Error',
      message: 'cannot read s3://b/p/a',
    });
    expect(readdirSync(folder, { recursive: true })).toEqual(['.staging']);
  });

  it.each(['stalls', 'is cut off'])('is an outage, not damage, when a download %s', async (how) => {
    const s3 = await serve(({ url }, response) => {
      if (url!.includes('list-type')) return void response.end(LISTING);
      response.writeHead(200, { 'content-length': 100 });
      response.write('half', () => how === 'is cut off' && response.destroy());
    });
    const artifacts = new Artifacts(scratchFolder(), new Bucket(s3, 500));
    await expect(artifacts.get(ARTIFACT)).rejects.toThrow('cannot read s3://b/p/a');
  });

  it('ends a transfer when it is closed', async () => {
    const s3 = await serve(() => void artifacts.close());
    const artifacts: Artifacts = new Artifacts(scratchFolder(), new Bucket(s3));
    expect(await artifacts.get(ARTIFACT).catch(describeError)).toMatch(/store is closed$/);
  });

  it('cannot hang the check', async () => {
    const s3 = await serve(() => undefined);
    expect((await checkArtifacts({ folder: scratchFolder(), s3 }, 100))[1]).toMatchObject({
      level: 'error',
      message: expect.stringContaining('did not answer in 0.1 s; check artifacts.s3.endpoint'),
    });
  });

  it('cannot put a key into the check', async () => {
    const refusal =
      '<Error><Code>AccessDenied</Code><Message>the-key-id/the-secret</Message></Error>';
    const s3 = await serve((_, response) => response.writeHead(403).end(refusal));
    const [, finding] = await checkArtifacts({ folder: scratchFolder(), s3 }, 60_000);
    expect(finding!.message).toContain('***/***; allow these credentials s3:PutObject');
  });
});

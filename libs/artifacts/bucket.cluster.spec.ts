import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DeleteObjectCommand, PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startS3, type LocalS3 } from '../../infra/s3/local-s3.js';
import { artifactsContract, file, filesIn, folder } from '../../test/artifacts-contract.js';
import { scratchFolder } from '../../test/scratch.js';
import { openArtifacts, type Artifacts } from './artifacts.js';
import { s3Client } from './bucket.js';
import { checkArtifacts } from './check.js';
import type { S3Settings } from './settings.js';

describe('artifacts on SeaweedFS', () => {
  let server: LocalS3;
  let client: S3Client;
  const opened: Artifacts[] = [];

  async function open(settings: Partial<S3Settings> = {}): Promise<Artifacts> {
    const s3 = { ...server.settings, ...settings };
    opened.push(await openArtifacts({ folder: scratchFolder(), s3 }));
    return opened.at(-1)!;
  }

  beforeAll(async () => {
    server = await startS3({ folder: scratchFolder() });
    client = s3Client(server.settings);
  });

  afterAll(async () => {
    for (const artifacts of opened) await artifacts.close();
    client.destroy();
    await server.stop();
  });

  artifactsContract(() => {
    const team = randomUUID();
    const s3 = { ...server.settings, prefix: `/teams/${team}/` };
    return {
      settings: () => ({ folder: scratchFolder(), s3 }),
      async tamper(path, Body) {
        const object = { Bucket: s3.bucket, Key: `teams/${team}/${path}` };
        if (Body === null) await client.send(new DeleteObjectCommand(object));
        else await client.send(new PutObjectCommand({ ...object, Body }));
      },
    };
  });

  it('carries a file of several parts', async () => {
    const bytes = randomBytes(11 * 2 ** 20);
    const [artifact] = await (await open()).put('p/large', file(bytes));
    expect(readFileSync(await (await open()).get(artifact)).equals(bytes)).toBe(true);
  });

  it('mends its cache from the bucket', async () => {
    const artifacts = await open();
    const files = { config: 'a', tokens: 'b', weights: 'c' };
    const [artifact] = await artifacts.put('p/cached', folder(files));
    const path = await artifacts.get(artifact);
    rmSync(join(path, 'config'));
    writeFileSync(join(path, 'weights'), 'rot');
    writeFileSync(join(path, 'stray'), 'x');
    expect(filesIn(await artifacts.get(artifact))).toEqual(files);
  });

  it('does not take a wrong key or bucket for a lost artifact', async () => {
    const [artifact] = await (await open()).put('p/kept', file('abc'));
    for (const wrong of [{ secret_access_key: 'mistyped' }, { bucket: 'absent' }]) {
      await expect((await open(wrong)).get(artifact)).rejects.toMatchObject({ name: 'Error' });
    }
  });

  it('says which setting to mend', async () => {
    const s3 = { ...server.settings, secret_access_key: 'mistyped' };
    const [, finding] = await checkArtifacts({ folder: scratchFolder(), s3 }, 60_000);
    expect(finding).toMatchObject({
      level: 'error',
      message: expect.stringMatching(/signature.*check artifacts.s3.access_key_id and secret/),
    });
  });
});

import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { artifactsContract } from '../../test/artifacts-contract.js';
import { scratchFolder } from '../../test/scratch.js';
import { checkArtifacts } from './check.js';
import { s3Settings } from './settings.js';

describe('artifacts in a folder', () => {
  artifactsContract(() => {
    const folder = scratchFolder();
    return {
      settings: () => ({ folder }),
      tamper: (path, content) =>
        content === null ? rm(join(folder, path)) : writeFile(join(folder, path), content),
    };
  });

  it('fails its check where a file stands in the way', async () => {
    const folder = join(scratchFolder(), 'taken');
    await writeFile(folder, '');
    expect(await checkArtifacts({ folder })).toMatchObject([
      { level: 'error', message: expect.stringMatching(/is not a folder; set artifacts.folder/) },
    ]);
  });
});

describe('s3Settings', () => {
  it.each([
    [{ bucket: 's3://b' }, 'must be a name alone'],
    [{ bucket: 'b', access_key_id: 'k' }, 'give both, or neither'],
    [{ bucket: 'b', endpoint: 'store:9000' }, 'must be an http'],
    [{ bucket: 'b', endpoint: 'http://k:s@store' }, 'must not hold credentials'],
  ])('refuses %j', (settings, message) => {
    expect(s3Settings.safeParse(settings).error?.message).toContain(message);
  });
});

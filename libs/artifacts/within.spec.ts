import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { checkCheckpoint } from '../publishing/check-checkpoint.js';
import type { BatchSealed, CheckpointPublished } from '../records/types.js';
import { Artifacts } from './artifacts.js';

const content_hash = hash('sha256', 'weights');
const NAME = `tab-0001.${content_hash.slice(0, 16)}`;
const URI = `tab/${NAME}`;

describe('a published checkpoint', () => {
  /** Both hold the right bytes at the right place. */
  let [store, outside] = ['', ''];
  beforeEach(() => {
    [store, outside] = [scratchFolder(), scratchFolder()];
    for (const root of [store, outside]) {
      mkdirSync(join(root, URI), { recursive: true });
      writeFileSync(join(root, URI, 'model'), 'weights');
    }
  });

  const publish = (uri = URI, root = store): Promise<void> => {
    const event = { policy: 'tab', checkpoint: 'tab-0001', kind: 'full', uri, content_hash };
    return checkCheckpoint(
      event as CheckpointPublished,
      {} as BatchSealed,
      new Artifacts(root),
      undefined,
    );
  };

  it('is taken from a store that itself lies behind a link', async () => {
    const link = join(scratchFolder(), 'store');
    symlinkSync(store, link);
    await expect(publish(URI, link)).resolves.toBeUndefined();
  });

  it('cannot name a path out, here or in an event that was written straight to the log', async () => {
    for (const uri of [join(outside, URI), `tab/../../${outside.split('/').at(-1)!}/${URI}`]) {
      await expect(publish(uri)).rejects.toThrow(`uri: must be ${URI}`);
      await expect(new Artifacts(store).get({ uri, content_hash })).rejects.toThrow('is outside');
    }
  });

  it.each(['tab', URI, `${URI}/model`])('cannot lie behind a link at %s', async (path) => {
    rmSync(join(store, path), { recursive: true });
    symlinkSync(join(outside, path), join(store, path));
    await expect(publish()).rejects.toThrow('leads out of the artifact store');
  });

  it('cannot hold a pipe', async () => {
    execFileSync('mkfifo', [join(store, URI, 'pipe')]);
    await expect(publish()).rejects.toThrow('pipe is not a file');
  });

  it.each(['model', 'extra'])('must match its hash, when %s is written', async (file) => {
    writeFileSync(join(store, URI, file), 'other');
    await expect(publish()).rejects.toThrow('is damaged');
  });
});

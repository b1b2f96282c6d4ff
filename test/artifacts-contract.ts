import { mkdirSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { openArtifacts, type Artifact, type Artifacts } from '../libs/artifacts/artifacts.js';
import { checkArtifacts } from '../libs/artifacts/check.js';
import type { ArtifactSettings } from '../libs/artifacts/settings.js';
import { InputError } from '../libs/errors/errors.js';

/** One empty store. */
export interface StoreUnderTest {
  /** The settings of one more process that shares it. */
  settings(): ArtifactSettings;
  /** Changes one stored file behind the store's back or, with null, deletes it. */
  tamper(path: string, content: string | null): Promise<void>;
}

/** The SHA-256 of "abc", from FIPS 180. */
const ABC = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';

export const file = (content: string | Buffer) => (path: string) => writeFile(path, content);

export const folder = (files: Record<string, string>) => async (path: string) => {
  await mkdir(path);
  for (const [name, content] of Object.entries(files)) await writeFile(join(path, name), content);
};

export const filesIn = (path: string): Record<string, string> =>
  Object.fromEntries(
    readdirSync(path).map((name) => [name, readFileSync(join(path, name), 'utf8')]),
  );

/** What every artifact store promises, as tests. */
export function artifactsContract(newStore: () => StoreUnderTest): void {
  let store: StoreUnderTest;
  let own: ArtifactSettings;
  let writer: Artifacts;
  let reader: Artifacts;

  beforeEach(async () => {
    store = newStore();
    own = store.settings();
    writer = await openArtifacts(own);
    reader = await openArtifacts(store.settings());
  });

  afterEach(() => Promise.all([writer.close(), reader.close()]));

  async function expectLost(artifact: Artifact, message: string): Promise<void> {
    const error = await reader.get(artifact).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error).toHaveProperty('message', expect.stringContaining(message));
  }

  it('gives another process a file, named after its hash', async () => {
    const stored = await writer.put('p/b-1.parquet', (path) => file('abc')(path).then(() => 7));
    expect(stored).toEqual([{ uri: 'p/b-1.ba7816bf8f01cfea.parquet', content_hash: ABC }, 7]);
    expect(readFileSync(await reader.get(stored[0]), 'utf8')).toBe('abc');
  });

  it('gives another process a folder, hashed in order of name', async () => {
    const files = { 'z é+.json': 'bc', 'a.bin': 'a', empty: '' };
    const [artifact] = await writer.put('v1.x/v1.x-0001', folder(files));
    expect(artifact).toEqual({ uri: 'v1.x/v1.x-0001.ba7816bf8f01cfea', content_hash: ABC });
    expect(filesIn(await reader.get(artifact))).toEqual(files);
  });

  it('keeps an artifact when a late writer uses its name', async () => {
    const [first] = await writer.put('p/a', folder({ weights: 'first' }));
    const [late] = await writer.put('p/a', folder({ weights: 'late' }));
    expect(filesIn(await reader.get(first))).toEqual({ weights: 'first' });
    expect(filesIn(await reader.get(late))).toEqual({ weights: 'late' });
  });

  it('never shows an artifact as lost while others store it again', async () => {
    const files = { config: 'a', weights: 'b' };
    const [artifact] = await writer.put('p/a', folder(files));
    const rounds = Array.from({ length: 8 }, async () => {
      const [[again], path] = await Promise.all([
        writer.put('p/a', folder(files)),
        reader.get(artifact),
      ]);
      expect([again, filesIn(path)]).toEqual([artifact, files]);
    });
    await Promise.all(rounds);
  });

  it('reports what is missing, damaged or outside the store as a fault of the input', async () => {
    const [batch] = await writer.put('p/b', file('abc'));
    const [adapter] = await writer.put('p/a', folder({ config: 'a', weights: 'b' }));
    await store.tamper(batch.uri, 'abd');
    await store.tamper(`${adapter.uri}/weights`, null);
    await expectLost(batch, 'is damaged');
    await expectLost(adapter, 'is damaged');
    await expectLost({ ...batch, uri: 'p/b' }, 'is missing');
    await expectLost({ ...batch, uri: '../b' }, 'is outside');
    await expect(writer.put('../b', file('abc'))).rejects.toThrow('is outside');
  });

  it('mends a damaged artifact when its content is stored again', async () => {
    const [artifact] = await writer.put('p/a', folder({ weights: 'abc' }));
    await store.tamper(`${artifact.uri}/weights`, 'abd');
    await writer.put('p/a', folder({ weights: 'abc' }));
    expect(filesIn(await reader.get(artifact))).toEqual({ weights: 'abc' });
  });

  it('removes an artifact and no other, but evicts only what a bucket keeps', async () => {
    const [batch] = await writer.put('p/a.parquet', file('abc'));
    const [adapter] = await writer.put('p/a', folder({ config: 'a', weights: 'bc' }));
    expect(await writer.evict(adapter.uri)).toBe(Boolean(own.s3));
    expect(filesIn(await writer.get(adapter))).toEqual({ config: 'a', weights: 'bc' });
    // The adapter's uri is the start of the batch's.
    expect([await writer.remove(adapter.uri), await writer.remove(adapter.uri)]).toEqual([
      true,
      false,
    ]);
    await expectLost(adapter, 'is missing');
    expect(readFileSync(await reader.get(batch), 'utf8')).toBe('abc');
    expect(await reader.remove(batch.uri)).toBe(true);
    await expectLost(batch, 'is missing');
  });

  it('leaves nothing of a write that failed or made no file', async () => {
    const failing = writer.put('p/a', async (path) => {
      await writeFile(path, 'half');
      throw new Error('no space');
    });
    await expect(failing).rejects.toThrow('no space');
    await expect(writer.put('p/a', folder({}))).rejects.toThrow('no files');
    expect(readdirSync(own.folder, { recursive: true })).toEqual(['.staging']);
  });

  it("sweeps stale drafts, and spares another process's", async () => {
    const neighbour = await openArtifacts(own);
    await neighbour.sweep();
    const stale = join(own.folder, '.staging', 'stale');
    mkdirSync(stale, { recursive: true });
    utimesSync(stale, 0, 0);
    const [artifact] = await writer.put('p/a', async (path) => {
      await writeFile(path, 'abc');
      await neighbour.sweep();
    });
    await neighbour.close();
    expect(artifact.content_hash).toBe(ABC);
    expect(readdirSync(join(own.folder, '.staging'))).toEqual([]);
  });

  it('passes its check before its folder exists', async () => {
    rmSync(own.folder, { recursive: true });
    const levels = (await checkArtifacts(own, 60_000)).map(({ level }) => level);
    expect(levels).toEqual(own.s3 ? ['ok', 'ok'] : ['ok']);
  });
}

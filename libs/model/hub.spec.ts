import { readdir, readFile, rm, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { randomModel, shard, SMALL_CONFIG } from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { StandInHub } from '../../test/stand-in-hub.js';
import { obtainModel, type Download } from './hub.js';
import { identifyModel } from './identity.js';
import { openModel, type Model } from './model.js';

const { ID } = StandInHub;
const WEIGHTS = 'model.safetensors';
const refusal = (text: string) => ({ name: 'InputError', message: expect.stringContaining(text) });

let hub: StandInHub, model: Model, commit: string, root: string;

beforeEach(async () => {
  hub = new StandInHub();
  const HF_HUB_CACHE = scratchFolder();
  const HF_ENDPOINT = await hub.listen();
  Object.assign(process.env, { HF_ENDPOINT, HF_HUB_CACHE, HF_HUB_OFFLINE: '', no_proxy: '*' });
  process.env.HF_TOKEN = '';
  root = join(HF_HUB_CACHE, 'models--acme--coder');
  model = await randomModel();
  await writeFile(join(model.dir, 'pytorch_model.bin'), 'unwanted');
  commit = hub.push(model.dir);
});
afterEach(() => hub.close());

async function pushConfig(change: object): Promise<string> {
  await writeFile(join(model.dir, 'config.json'), JSON.stringify({ ...SMALL_CONFIG, ...change }));
  return hub.push(model.dir);
}

async function expectWhole(dir: string): Promise<void> {
  expect(await identifyModel(dir)).toEqual({ ...(await identifyModel(model.dir)), name: ID });
}

describe('obtainModel', () => {
  it('downloads the needed files of a sharded model, with progress', async () => {
    await shard(model);
    commit = hub.push(model.dir);
    const progress: Download[] = [];
    const dir = await obtainModel(ID, (download) => progress.push(download));

    expect(dir).toBe(join(root, 'snapshots', commit));
    expect(await readFile(join(root, 'refs', 'main'), 'utf8')).toBe(commit);
    expect((await openModel(dir)).name).toBe(ID);
    await expectWhole(dir);
    expect(hub.downloaded).not.toContain('pytorch_model.bin');
    const shards = hub.downloaded.filter((file) => file.endsWith('.safetensors'));
    const total = Buffer.concat(
      await Promise.all(shards.map((f) => readFile(join(dir, f)))),
    ).length;
    expect(progress.at(-1)).toEqual({ model: ID, received: total, total });
  });

  it('keeps to the first commit after the branch has moved, and asks the hub nothing', async () => {
    const dir = await obtainModel(ID);
    const newer = await pushConfig({ rms_norm_eps: 0.1 });
    // As Python's client would.
    await writeFile(join(root, 'refs', 'main'), newer);
    hub.requests.length = 0;
    expect(await obtainModel(ID)).toBe(dir);
    expect(hub.requests).toEqual([]);

    expect(await obtainModel(`${ID}@${newer}`)).toBe(join(root, 'snapshots', newer));
    expect(hub.downloaded).toEqual(['config.json']);
  });

  it.each(['offline', 'unreachable'])("uses another client's cache when %s", async (state) => {
    const dir = await obtainModel(ID);
    for (const ours of ['.no_exist', 'refs/onpolicy'])
      await rm(join(root, ours), { recursive: true });
    if (state === 'offline') process.env.HF_HUB_OFFLINE = '1';
    else hub.close();
    hub.requests.length = 0;
    expect(await obtainModel(ID)).toBe(dir);

    await rm(join(dir, WEIGHTS));
    await expect(obtainModel(ID)).rejects.toMatchObject(refusal('cannot be fetched'));
    expect(hub.requests).toEqual([]);
  });

  it('resumes where a connection broke', async () => {
    hub.intercept = (file, content, reply) => {
      if (file !== WEIGHTS) return false;
      hub.intercept = undefined;
      reply.write(content.subarray(0, 1000));
      cut = () => reply.destroy();
      return true;
    };
    let cut: () => void;
    await expectWhole(await obtainModel(ID, ({ received }) => received === 1000 && cut()));
    expect(hub.requests.at(-1)!.headers.range).toBe('bytes=1000-');
  });

  it('keeps nothing of a damaged file, and clears away what a killed download left', async () => {
    hub.intercept = (file, content, reply) =>
      file === WEIGHTS && Boolean(reply.end(Buffer.alloc(content.length)));
    await expect(obtainModel(ID)).rejects.toMatchObject(refusal('does not have the hash'));
    expect(await readdir(join(root, 'blobs'))).toHaveLength(2);

    const left = join(root, 'blobs', 'a.b.onpolicy-incomplete');
    await writeFile(left, 'half');
    await utimes(left, 0, 0);
    hub.intercept = undefined;
    await expectWhole(await obtainModel(ID));
    expect(await readdir(join(root, 'blobs'))).toHaveLength(3);
  });

  it('lets several download at once', async () => {
    for (const dir of await Promise.all([1, 2, 3].map(() => obtainModel(ID))))
      await expectWhole(dir);
    expect(await readdir(join(root, 'blobs'))).toHaveLength(3);
  });

  it('needs a token for a gated model', async () => {
    hub.token = 'made-up';
    await expect(obtainModel(ID)).rejects.toMatchObject(refusal('is gated: accept its terms'));
    process.env.HF_TOKEN = 'made-up';
    await expectWhole(await obtainModel(ID));
  });

  it('needs the token again for weights that are not cached yet', async () => {
    hub.token = process.env.HF_TOKEN = 'made-up';
    await obtainModel(ID, undefined, { weights: false, copies: 0, device: 'cpu' });
    process.env.HF_TOKEN = '';
    await expect(obtainModel(ID)).rejects.toMatchObject(refusal('is gated: accept its terms'));
  });

  it.each([
    [{ model_type: 'gpt2' }, 'the architecture "gpt2"'],
    [{ vocab_size: 2 ** 40 }, 'acme/coder is too big'],
  ])('refuses %j by its configuration, unless something else runs it', async (change, message) => {
    await pushConfig(change);
    await expect(obtainModel(ID)).rejects.toMatchObject(refusal(message));
    expect(hub.downloaded).toEqual(['config.json']);

    await obtainModel(ID, undefined, { weights: false, copies: 0, device: 'cpu' });
    expect(hub.downloaded).toEqual(['config.json', 'tokenizer.json']);
    await expectWhole(
      await obtainModel(ID, undefined, { weights: true, copies: 0, device: 'cpu' }),
    );
  });

  it('refuses a model without safetensors', async () => {
    await rm(join(model.dir, WEIGHTS));
    hub.push(model.dir);
    await expect(obtainModel(ID)).rejects.toMatchObject(refusal(`has no ${WEIGHTS}`));
  });

  it.each([
    ['acme/codr', 'neither a folder here nor a model'],
    [`${ID}@v9`, 'no branch, tag or whole commit hash "v9"'],
  ])('refuses %s', async (source, message) => {
    await expect(obtainModel(source)).rejects.toMatchObject(refusal(message));
  });

  it.each(['models/tiny-cod', './acme/coder', 'coder'])('takes %s for a folder', async (source) => {
    await expect(obtainModel(source)).rejects.toMatchObject(refusal('no model folder'));
    expect(hub.requests).toEqual([]);
  });
});

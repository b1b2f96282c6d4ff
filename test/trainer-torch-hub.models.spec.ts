import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, it } from '@jest/globals';
import { torchPython } from '../infra/torch.js';
import { obtainModel } from '../libs/model/hub.js';
import { identifyModel } from '../libs/model/identity.js';
import { randomModel, shard } from './model-fixtures.js';
import { scratchFolder } from './scratch.js';
import { StandInHub } from './stand-in-hub.js';
import { TRAINER_TORCH } from './trainer-torch.js';

const IDENTIFY = `
import dataclasses, json, sys
from trainer_torch.hub import obtain_model
from trainer_torch.identity import identify
print(json.dumps([dataclasses.astuple(identify(obtain_model(s))) for s in sys.argv[1:]]))`;

const hub = new StandInHub();
afterAll(() => hub.close());

it('has the PyTorch trainer find and name a hub model as the pipeline does', async () => {
  const python = await torchPython();
  const [HF_ENDPOINT, HF_HUB_CACHE] = [await hub.listen(), scratchFolder()];
  Object.assign(process.env, { HF_ENDPOINT, HF_HUB_CACHE, HF_HUB_OFFLINE: '', no_proxy: '*' });
  const model = await randomModel();
  hub.push(model.dir);
  const pinned = await obtainModel(StandInHub.ID);
  await shard(model);
  const commit = hub.push(model.dir);
  const newer = await obtainModel(`${StandInHub.ID}@${commit}`);
  // Python's client moves this whenever the branch has moved.
  writeFileSync(join(newer, '..', '..', 'refs', 'main'), commit);

  const sources = [StandInHub.ID, `${StandInHub.ID}@${commit}`, newer, model.dir];
  const options = { cwd: TRAINER_TORCH, env: { ...process.env, HF_HUB_OFFLINE: '1' } };
  const { stdout } = await promisify(execFile)(python, ['-c', IDENTIFY, ...sources], options);
  const expected = await Promise.all([pinned, newer, newer, model.dir].map(identifyModel));
  expect(expected[0]!.revision).not.toBe(expected[1]!.revision);
  expect(JSON.parse(stdout)).toEqual(
    expected.map(({ name, revision, tokenizer_hash }) => [name, revision, tokenizer_hash]),
  );
});

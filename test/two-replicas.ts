// A spec that imports this gets two real samplers, which forget their adapters after each test.
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { randomAdapter, TINY_CODE } from './model-fixtures.js';
import { ReleaseStory } from './release-events.js';
import { forget, startFront, startReplica, storeAdapter, type Front } from './replicas.js';
import { scratchFolder } from './scratch.js';
import { Artifacts } from '../libs/artifacts/artifacts.js';
import { type Adapter } from '../libs/model/adapter.js';
import { openModel } from '../libs/model/model.js';
import { mapValues } from '../libs/model/tensor.js';
import type { CheckpointPublished } from '../libs/records/types.js';
import { trialOf } from '../libs/release/release.js';
import { Fleet } from '../libs/serving/fleet.js';
import { ModelServer } from '../libs/serving/model-server.js';
import { modelSettings } from '../libs/serving/settings.js';

export const artifacts = new Artifacts(scratchFolder());
const fleets: Fleet[] = [];
export let samplers: Awaited<ReturnType<typeof startReplica>>[];
export const model = await openModel(TINY_CODE);
let [first, second]: Front[] = [];

beforeAll(async () => {
  samplers = await Promise.all([startReplica(TINY_CODE), startReplica(TINY_CODE)]);
});
afterAll(() => Promise.all(samplers.map((sampler) => sampler.stop())));
afterEach(async () => {
  for (const fleet of fleets.splice(0)) await Promise.all([fleet.close(), fleet.main.close()]);
  for (const front of [first, second]) front?.stop();
  for (const { url } of samplers) await forget(url);
});

/** Two real samplers, each behind a relay that a test can make faulty. */
export async function openFleet(flags: object = {}) {
  [first, second] = await Promise.all(samplers.map(({ url }) => startFront(url)));
  const replicas = [first!.url, second!.url];
  const settings = modelSettings.parse({ url: samplers[0]!.url, replicas, ...flags });
  const known = { name: model.name, tokenizer_hash: 't', revision: 'r' };
  fleets.push(new Fleet(new ModelServer(settings.url!, known, settings), settings, artifacts));
  return { fleet: fleets.at(-1)!, one: first!, other: second! };
}

export const strong = (key = 'strong') => randomAdapter(model, key);

/** As a first, cautious step of training leaves it. */
export function small(): Adapter {
  const { matrices, ...rest } = strong('small');
  const shrunk = mapValues(matrices, (tensor, name) =>
    name.includes('lora_B') ? { ...tensor, data: tensor.data.map((b) => b / 10_000) } : tensor,
  );
  return { ...rest, matrices: shrunk };
}

export async function publish(adapter: Adapter, fields: object = {}) {
  const artifact = await storeAdapter(artifacts, model, adapter);
  const { state } = new ReleaseStory().seal().publish({ ...artifact, ...fields });
  return trialOf(state)!.candidate as CheckpointPublished;
}

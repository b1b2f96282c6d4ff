import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { randomAdapter, TINY_CODE } from '../../test/model-fixtures.js';
import { ReleaseStory } from '../../test/release-events.js';
import {
  adaptersOn,
  forget,
  startFront,
  startReplica,
  storeAdapter,
  type Front,
} from '../../test/replicas.js';
import { scratchFolder } from '../../test/scratch.js';
import { bareProxy } from '../../test/stand-in-server.js';
import { Artifacts } from '../artifacts/artifacts.js';
import { initialAdapter, type Adapter } from '../model/adapter.js';
import { openModel, type Model } from '../model/model.js';
import { seededRandom } from '../model/random.js';
import { mapValues } from '../model/tensor.js';
import type { CheckpointPublished, ModelProposed } from '../records/types.js';
import type { RollBack } from '../release/decide.js';
import { trialOf } from '../release/release.js';
import { adapterName } from './adapter-name.js';
import { Fleet } from './fleet.js';
import { readLogprobs, type Reading } from './logprobs.js';
import { ModelServer } from './model-server.js';
import { probe } from './probe.js';
import { reconcile } from './reconcile.js';
import { Replica } from './replica.js';
import { restorable, reviveOn } from './restore.js';
import { modelSettings } from './settings.js';
import { writeWitness } from './witness.js';

const { signal } = new AbortController();
const artifacts = new Artifacts(scratchFolder());
const fleets: Fleet[] = [];
let samplers: Awaited<ReturnType<typeof startReplica>>[];
let model: Model;
let [first, second]: Front[] = [];

beforeAll(async () => {
  model = await openModel(TINY_CODE);
  samplers = await Promise.all([startReplica(TINY_CODE), startReplica(TINY_CODE)]);
});
afterAll(() => Promise.all(samplers.map((sampler) => sampler.stop())));
afterEach(async () => {
  for (const fleet of fleets.splice(0)) await Promise.all([fleet.close(), fleet.main.close()]);
  for (const front of [first, second]) front?.stop();
  for (const { url } of samplers) await forget(url);
});

/** Two real samplers, each behind a relay that a test can make faulty. */
async function openFleet(flags: object = {}) {
  [first, second] = await Promise.all(samplers.map(({ url }) => startFront(url)));
  const replicas = [first!.url, second!.url];
  const settings = modelSettings.parse({ url: samplers[0]!.url, replicas, ...flags });
  const known = { name: model.name, tokenizer_hash: 't', revision: 'r' };
  fleets.push(new Fleet(new ModelServer(settings.url!, known, settings), settings, artifacts));
  return { fleet: fleets.at(-1)!, one: first!, other: second! };
}

const strong = (key = 'strong') => randomAdapter(model, key);

/** As a first, cautious step of training leaves it. */
function small(): Adapter {
  const { matrices, ...rest } = strong('small');
  const shrunk = mapValues(matrices, (tensor, name) =>
    name.includes('lora_B') ? { ...tensor, data: tensor.data.map((b) => b / 10_000) } : tensor,
  );
  return { ...rest, matrices: shrunk };
}

async function publish(adapter: Adapter, fields: object = {}) {
  const artifact = await storeAdapter(artifacts, model, adapter);
  const { state } = new ReleaseStory().seal().publish({ ...artifact, ...fields });
  return trialOf(state)!.candidate as CheckpointPublished;
}

function dropAdapters(front: Front, which = /./): void {
  front.onRequest = (body) => {
    if (which.test(String(body.model))) body.model = model.name;
  };
}

/** Each logprob is off by up to 0.125, a step of bfloat16 at a logit of 20. */
function addNoise(front: Front): void {
  const random = seededRandom('noise');
  front.onReply = ({ choices }) => {
    const top = choices![0]!.logprobs!.top_logprobs![0]!;
    for (const token of Object.keys(top)) top[token]! += (2 * random() - 1) * 0.125;
  };
}

describe('the probe', () => {
  it('passes an adapter once every replica has it, under a name that its weights decide', async () => {
    const { fleet } = await openFleet();
    const [one, namesake] = [await publish(strong()), await publish(strong('other'))];
    expect(await fleet.prepare(one, signal)).toMatchObject({
      verdict: 'pass',
      measurements: { replicas: 2 },
    });
    await fleet.prepare(namesake, signal);
    const names = [one, namesake].map((each) => `tab-0001.${each.content_hash.slice(0, 16)}`);
    for (const { url } of samplers) expect(await adaptersOn(url)).toEqual(names);
  });

  it.each([
    ['strong', 'exact'],
    ['strong', 'noisy'],
    ['small', 'exact'],
    ['small', 'noisy'],
  ])('tells who ignores a %s adapter, from %s logprobs', async (size, logprobs) => {
    const { fleet, one, other } = await openFleet();
    const published = await publish(size === 'small' ? small() : strong());
    if (logprobs === 'noisy') [one, other].forEach(addNoise);
    expect(await fleet.prepare(published, signal)).toMatchObject({ verdict: 'pass' });

    await forget(other.url);
    dropAdapters(other);
    expect(await fleet.prepare(published, signal)).toEqual({
      verdict: 'fail',
      reason: expect.stringMatching(`^${other.url} cannot serve tab-0001: .* ignores it`),
    });
    expect(await adaptersOn(one.url)).toEqual([adapterName(published)]);
    expect(await adaptersOn(other.url)).toEqual([]);
  });

  it('catches a noisy replica that ignores this adapter alone, by the other', async () => {
    const { fleet, other } = await openFleet();
    addNoise(other);
    dropAdapters(other, /^tab/);
    const { reason } = await fleet.prepare(await publish(strong()), signal);
    expect(reason).toContain(`${other.url} accepts tab-0001 and ignores it`);
  });

  it('is right in each of 2,000 trials with noise of up to 0.25 nats', async () => {
    const { fleet } = await openFleet();
    const published = await publish(small());
    const [original, folder] = [await artifacts.get(published), scratchFolder()];
    await writeWitness(original, folder);
    await fleet.main.load('small', original);
    await fleet.main.load('witness', folder);
    const read = (name: string) => readLogprobs(fleet.main, name);
    const [base, adapter, witness] = await Promise.all([
      read(model.name),
      read('small'),
      read('witness'),
    ]);
    const random = seededRandom('trials');
    const noisy = (reading: Reading) =>
      reading.map(
        (top) => new Map([...top].map(([token, value]) => [token, value + (random() - 0.5) / 2])),
      );
    const passes = async (shown: Reading, witnessed: Reading) => {
      const trials = Array.from({ length: 2000 }, () =>
        probe('small', {
          ...{ base: noisy(base), baseAgain: noisy(base), adapter: noisy(shown) },
          witness: async () => ({ reading: noisy(witnessed), changesModel: true }),
        }),
      );
      return (await Promise.allSettled(trials)).filter(({ status }) => status === 'fulfilled')
        .length;
    };
    expect([await passes(adapter, witness), await passes(base, base)]).toEqual([2000, 0]);
  });

  it('passes an adapter that changes nothing', async () => {
    const { fleet } = await openFleet();
    const blank = initialAdapter(model.config, { rank: 2, alpha: 2, seed: 0 });
    expect(await fleet.prepare(await publish(blank), signal)).toMatchObject({ verdict: 'pass' });
  });

  it.each([
    [{ kind: 'full' }, '`onpolicy propose`'],
    [{ base_revision: 'other' }, 'not on the model given'],
    [{ uri: 'tab/gone' }, 'is missing'],
  ])('fails %j', async (fields, cause) => {
    const { fleet } = await openFleet();
    expect(await fleet.prepare(await publish(strong(), fields), signal)).toEqual({
      verdict: 'fail',
      reason: expect.stringContaining(cause),
    });
  });

  it.each(['lora_name', 'model'])('fails an adapter whose %s always gets a 500', async (field) => {
    const { fleet, other } = await openFleet();
    other.refuse = (path, body) =>
      !path.includes('unload') && String(body?.[field]).startsWith('tab') && 500;
    expect(await fleet.prepare(await publish(strong()), signal)).toEqual({
      verdict: 'fail',
      reason: expect.stringContaining('answered 500 refused'),
    });
    expect(await adaptersOn(other.url)).toEqual([]);
  });

  it('holds neither one 500 against an adapter, nor those of a server that has broken', async () => {
    const { fleet, other } = await openFleet();
    const published = await publish(strong());
    let loads = 0;
    other.refuse = (path, body) => (loads += Number(path.includes('/load'))) > 0 && !!body && 500;
    await expect(fleet.prepare(published, signal)).rejects.toThrow('answered 500');
    loads = 0;
    other.refuse = (path) => path.includes('/load') && ++loads === 1 && 500;
    expect(await fleet.prepare(published, signal)).toMatchObject({ verdict: 'pass' });
  });

  it('gives no verdict while a replica is down, and loads the other all the same', async () => {
    const { fleet, one, other } = await openFleet();
    const published = await publish(strong());
    one.state = 'down';
    await expect(fleet.prepare(published, signal)).rejects.toThrow(one.url);
    expect(await adaptersOn(other.url)).toHaveLength(1);
    one.state = 'up';
    expect(await fleet.prepare(published, signal)).toMatchObject({ verdict: 'pass' });
  });
});

describe('a proposed model', () => {
  const proposal = (url: string, name: string | null = null): ModelProposed => ({
    ...{ type: 'model_proposed', policy: 'tab', checkpoint: 'big', reason: '' },
    ...{ url, model: name },
  });

  it('must answer under its name, and gets only the key of its own address', async () => {
    const [keyed, open] = await Promise.all(samplers.map(({ url }) => startFront(url)));
    const keys = { big: { url: keyed!.url, api_key: 'its-own' } };
    const { fleet, one } = await openFleet({ api_key: 'the-main-key', keys });
    for (const { url } of [keyed!, open!]) {
      expect(await fleet.prepare(proposal(url), signal)).toMatchObject({ verdict: 'pass' });
    }
    expect(await fleet.prepare(proposal(open!.url, 'huge'), signal)).toEqual({
      verdict: 'fail',
      reason: expect.stringMatching(/does not answer as huge.*it lists tiny-code/),
    });
    await fleet.replicas[0]!.server.loadedNames();
    expect([keyed!, open!, one].map((front) => [...front.keys])).toEqual([
      ['Bearer its-own'],
      [undefined],
      ['Bearer the-main-key'],
    ]);
    for (const front of [keyed!, open!]) front.stop();
    await expect(fleet.prepare(proposal(open!.url), signal)).rejects.toThrow(open!.url);
  });

  it('passes by one route though the other always breaks, and is waited for if both do', async () => {
    const { fleet, one } = await openFleet();
    one.refuse = (path) => path.endsWith('completions') && 500;
    await expect(fleet.prepare(proposal(one.url), signal)).rejects.toThrow('answered 500');
    one.refuse = (path) => path.includes('chat') && 500;
    expect(await fleet.prepare(proposal(one.url), signal)).toMatchObject({
      verdict: 'pass',
      measurements: { completions: 1, 'chat/completions': 0 },
    });
  });
});

describe('reconciling', () => {
  it('unloads its own spare adapters after the grace time, and nobody else’s', async () => {
    const { fleet, one } = await openFleet();
    const all = [
      await publish(strong('a')),
      await publish(strong('b')),
      await publish(strong('c')),
    ];
    const [live, spare, foreign] = all.map(adapterName);
    const pass = (adapters: CheckpointPublished[], graceMs: number) =>
      reconcile(fleet.replicas[0]!, {
        adapters,
        isOwn: (name) => name === live || name === spare,
        graceMs,
      });
    expect(await pass(all, 0)).toEqual([]);
    await pass([all[0]!], 60_000);
    expect(await adaptersOn(one.url)).toEqual([live, spare, foreign]);
    await pass([all[0]!], 0);
    expect(await adaptersOn(one.url)).toEqual([live, foreign]);
  });

  it('leaves an adapter loaded when a restarted controller cannot find its files', async () => {
    const { fleet, one } = await openFleet();
    const published = await publish(small());
    await fleet.main.load(adapterName(published), await artifacts.get(published));
    const unmounted = new Replica(fleet.main, new Artifacts(scratchFolder()));
    await expect(unmounted.hold(published)).rejects.toThrow('is missing');
    expect(await adaptersOn(one.url)).toEqual([adapterName(published)]);
  });

  it('unloads the witness of a probe that was killed', async () => {
    const { fleet, one } = await openFleet();
    await fleet.main.load(`witness.${randomUUID()}`, await artifacts.get(await publish(strong())));
    await reconcile(fleet.replicas[0]!, { adapters: [], isOwn: () => false, graceMs: 0 });
    expect(await adaptersOn(one.url)).toEqual([]);
  });

  it('gives a new grace time to an adapter that another controller unloads and brings back', async () => {
    const { fleet, one } = await openFleet();
    const [standby, published] = [fleet.replicas[0]!, await publish(strong())];
    const pass = () =>
      reconcile(standby, {
        adapters: [],
        isOwn: (name) => name.startsWith('tab'),
        graceMs: 3_600_000,
      });
    await standby.hold(published);
    await forget(one.url);
    await pass();
    const now = performance.now.bind(performance);
    const clock = jest.spyOn(performance, 'now').mockImplementation(() => now() + 3_600_000);
    await fleet.main.load(adapterName(published), await artifacts.get(published));
    expect(await pass().finally(() => clock.mockRestore())).toEqual([]);
    expect(await adaptersOn(one.url)).toEqual([adapterName(published)]);
  });
});

describe('a rollback', () => {
  /** Four promoted checkpoints, of which the given ones have lost their files. */
  async function lineage(...lost: number[]) {
    const story = new ReleaseStory({ canary: { ramp: [] } });
    for (const number of [1, 2, 3, 4]) {
      const artifact = await storeAdapter(artifacts, model, strong(`step ${number}`));
      if (lost.includes(number)) await rm(await artifacts.get(artifact), { recursive: true });
      story.seal().publish(artifact).judge('probe').judge('gate').control();
    }
    return story;
  }
  const prepare = (fleet: Fleet, { state, step }: ReleaseStory) =>
    restorable(state, step as RollBack, reviveOn(fleet, signal));

  it('loads an old checkpoint first, though a replica hangs', async () => {
    const { fleet, one, other } = await openFleet();
    const story = (await lineage()).request('rollback', 'tab-0002');
    other.state = 'hung';
    expect(await prepare(fleet, story)).toEqual(story.step);
    expect(await adaptersOn(one.url)).toEqual([expect.stringMatching(/^tab-0001\./)]);
  });

  it('goes to the parent with every replica out, and further only with one', async () => {
    const { fleet, one, other } = await openFleet();
    [one.state, other.state] = ['down', 'hung'];
    const story = (await lineage()).request('rollback', 'tab-0004');
    expect(await prepare(fleet, story)).toEqual(story.step);
    const deep = (await lineage()).request('rollback', 'tab-0002');
    other.state = 'down';
    await expect(prepare(fleet, deep)).rejects.toThrow('no replica has loaded tab-0001');
  });

  it('tells an operator how far to go past what is lost, and goes so far by itself', async () => {
    const { fleet } = await openFleet();
    expect(
      await prepare(fleet, (await lineage(2, 3)).request('rollback', 'tab-0004')),
    ).toMatchObject({
      type: 'refuse',
      reason: expect.stringMatching(/^tab-0003 .* is missing.*Roll back tab-0002 instead/),
    });
    const story = (await lineage(2, 3)).judge('monitors', 'fail');
    story.command(await prepare(fleet, story));
    expect(story.events.slice(-2)).toMatchObject([
      { checkpoint: 'tab-0002', restored: 'tab-0001', dropped: ['tab-0003', 'tab-0004'] },
      { type: 'training_halted' },
    ]);
  });
});

describe('the proxy, when a restarted replica answers 404', () => {
  it('asks a replica that has the adapter, and the base model if none has', async () => {
    const { fleet, one, other } = await openFleet();
    const published = await publish(strong());
    await fleet.prepare(published, signal);
    const proxy = await bareProxy({ model: { url: one.url, replicas: [one.url, other.url] } });
    proxy.release.lineage = [published];
    const ask = async () => {
      const { status, headers } = await proxy.post({ prompt: 'def', max_tokens: 1 });
      return [status, headers.get('x-onpolicy-checkpoint')];
    };
    await forget(one.url);
    expect(await ask()).toEqual([200, 'tab-0001']);
    await forget(other.url);
    expect(await ask()).toEqual([200, 'base']);
    expect(proxy.events).toMatchObject([
      { checkpoint: 'tab-0001', arm: 'live' },
      { checkpoint: 'base', arm: null },
    ]);
    expect(proxy.fallbacks).toEqual(['default']);
  });
});

import { describe, expect, it } from '@jest/globals';
import { adaptersOn, forget, startFront, type Front } from '../../test/replicas.js';
import { scratchFolder } from '../../test/scratch.js';
import {
  artifacts,
  model,
  openFleet,
  publish,
  samplers,
  small,
  strong,
} from '../../test/two-replicas.js';
import { initialAdapter } from '../model/adapter.js';
import { seededRandom } from '../model/random.js';
import type { ModelProposed } from '../records/types.js';
import { adapterName } from './adapter-name.js';
import { readLogprobs, type Reading } from './logprobs.js';
import { probe } from './probe.js';
import { writeWitness } from './witness.js';

const { signal } = new AbortController();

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

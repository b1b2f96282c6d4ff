import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { describe, expect, it, jest } from '@jest/globals';
import { ReleaseStory } from '../../test/release-events.js';
import { adaptersOn, forget, storeAdapter } from '../../test/replicas.js';
import { scratchFolder } from '../../test/scratch.js';
import { bareProxy } from '../../test/stand-in-server.js';
import { artifacts, model, openFleet, publish, small, strong } from '../../test/two-replicas.js';
import { Artifacts } from '../artifacts/artifacts.js';
import type { CheckpointPublished } from '../records/types.js';
import type { RollBack } from '../release/decide.js';
import { adapterName } from './adapter-name.js';
import { Fleet } from './fleet.js';
import { reconcile } from './reconcile.js';
import { Replica } from './replica.js';
import { restorable, reviveOn } from './restore.js';

const { signal } = new AbortController();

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
  const prepare = (fleet: Fleet, { state, step }: ReleaseStory, patienceMs?: number) =>
    restorable(state, step as RollBack, reviveOn(fleet, signal, patienceMs));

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
    // A replica that is slow to refuse the parent would pass for one that hangs.
    const patienceMs = 600_000;
    expect(
      await prepare(fleet, (await lineage(2, 3)).request('rollback', 'tab-0004'), patienceMs),
    ).toMatchObject({
      type: 'refuse',
      reason: expect.stringMatching(/^tab-0003 .* is missing.*Roll back tab-0002 instead/),
    });
    const story = (await lineage(2, 3)).judge('monitors', 'fail');
    story.command(await prepare(fleet, story, patienceMs));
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

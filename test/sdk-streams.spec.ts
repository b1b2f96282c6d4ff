import {
  afterAll,
  afterEach,
  beforeAll,
  beforeEach,
  describe,
  expect,
  it,
  jest,
} from '@jest/globals';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import type { ReleaseEvent } from '../libs/release/release.js';
import { Onpolicy, type OnpolicyError, type Router } from '../libs/sdk/index.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { startRelay, type Relay } from './faulty-relay.js';
import { ReleaseStory } from './release-events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

let pipeline: RunningPipeline;
let log: LmdbLog;
let relay: Relay;
let onpolicy: Onpolicy;
let errors: OnpolicyError[];

beforeAll(async () => {
  const open = jest.spyOn(LmdbLog, 'open');
  pipeline = await runPipeline({ log: { partitions: 3 } }, ['gateway', 'scorer', 'rewarder']);
  log = await (open.mock.results[0]!.value as Promise<LmdbLog>);
});
afterAll(() => pipeline.stop());

beforeEach(async () => {
  relay = await startRelay(pipeline.url);
  errors = [];
  onpolicy = new Onpolicy({ url: relay.url, onError: (error) => errors.push(error) });
});
afterEach(async () => {
  jest.restoreAllMocks();
  await onpolicy.close();
  relay.stop();
});

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

async function reward(...names: string[]): Promise<void> {
  await pipeline.client.send(names.flatMap((name) => completion(name, 'accepted')));
  await pipeline.client.settle(['scorer', 'rewarder']);
}

const idsOf = (rewards: { episode_id: string }[]) => rewards.map((r) => r.episode_id).sort();
const names = Array.from({ length: 10 }, (_, index) => `e${index}`);

describe('a subscription', () => {
  beforeAll(() => reward(...names));

  it('gives each record once through outages, and reports them', async () => {
    relay.faults = [undefined, 'cut', { status: 503 }, undefined, { status: 502, body: '<html>' }];
    expect(idsOf(await all(onpolicy.rewards({ limit: 3, follow: false })))).toEqual(names);
    expect(errors.map(({ status }) => status)).toEqual([undefined, 503, 502]);
  });

  it('resumes after a page with no repeat, and within one with no loss', async () => {
    const stopAfter = async (count: number) => {
      const first = onpolicy.rewards({ limit: 3 });
      const seen = [];
      for await (const record of first) if (seen.push(record) === count) break;
      return [...seen, ...(await all(onpolicy.rewards({ cursor: first.cursor, follow: false })))];
    };
    expect(idsOf(await stopAfter(6))).toEqual(names);
    const repeated = await stopAfter(5);
    expect([repeated.length, [...new Set(idsOf(repeated))]]).toEqual([12, names]);
  });

  it('gives pages with their cursors, and keeps to a policy', async () => {
    const pages = await all(onpolicy.rewards({ policy: 'tab', limit: 4, follow: false }).pages());
    expect(pages.map(({ records }) => records.length)).toEqual([4, 4, 2]);
    expect(await all(onpolicy.rewards({ cursor: pages[1]!.cursor, follow: false }))).toHaveLength(
      2,
    );
    expect(await all(onpolicy.rewards({ policy: 'default', follow: false }))).toEqual([]);
  });

  it('from the end, misses nothing that came while it was cut off', async () => {
    relay.faults = [undefined, 'hang'];
    const next = onpolicy.rewards({ from: 'end' })[Symbol.asyncIterator]().next();
    await eventually(() => expect(relay.requests).toHaveLength(2));
    await reward('meanwhile');
    relay.disconnect();
    expect((await next).value).toMatchObject({ episode_id: 'meanwhile', reward: 0.75 });
  });

  it('ends quietly when it is aborted, or its client closed', async () => {
    const stop = new AbortController();
    const aborted = all(onpolicy.rewards({ from: 'end', signal: stop.signal }));
    const closed = all(onpolicy.checkpoints());
    await eventually(() => expect(relay.requests).toHaveLength(4));
    stop.abort();
    expect(await aborted).toEqual([]);
    await onpolicy.close();
    expect([await closed, errors]).toEqual([[], []]);
  });

  it('throws what waiting cannot mend', async () => {
    await expect(all(onpolicy.rewards({ policy: 'tabs' }))).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('did you mean "tab"?'),
    });
    relay.faults = [{ status: 410 }];
    await expect(all(onpolicy.rewards())).rejects.toMatchObject({ status: 410 });
  });
});

describe('the assignment', () => {
  const users = [...Array.from({ length: 60 }, (_, index) => `user-${index}`), 'café 東+&=', 42];
  const get = (path: string) => fetch(`${pipeline.url}/v1/policies/${path}`);
  const append = (...events: ReleaseEvent[]) => log.append(events.map((event) => toMessage(event)));
  const story = new ReleaseStory({ canary: { ramp: [0.2, 0.6], holdback: 0 } });
  // Far enough ahead that no batch or canary of the story runs out of time.
  story.now = 2 ** 42;
  const passStage = () => append(story.judge('canary').events.at(-1)!, ...story.control());

  /** Waits for the router to have these arms, and gives the users that both put on the candidate. */
  async function agreed(router: Router, arms: object[]) {
    await eventually(() => expect(router.split.arms).toMatchObject(arms));
    const local = users.map((user_id) => router.assign({ user_id }));
    const asked = users.map(async (user) =>
      (await get(`tab/assignment?user_id=${encodeURIComponent(user)}`)).json(),
    );
    expect(await Promise.all(asked)).toEqual(local);
    return users.filter((_, index) => local[index]!.checkpoint === 'tab-0001');
  }

  it('is the same in the SDK and on the route, through a ramp, an outage and a promotion', async () => {
    const router = await onpolicy.router('tab');
    const live = { checkpoint: 'base', arm: 'live', rollout_id: null, model: null };
    expect(router.assign({ user_id: 'user-1' })).toEqual({ policy: 'tab', ...live });
    expect(() => router.assign({ userId: 'user-1' } as never)).toThrow('user_id: is required');

    await append(...story.canary().events);
    const few = await agreed(router, [{ share: 0.2 }, { rollout_id: 'tab-0001/1' }]);

    relay.rule = () => ({ status: 503 });
    relay.disconnect();
    await passStage();
    await eventually(() => expect(errors.at(-1)?.status).toBe(503));
    expect(router.split.arms[0]!.share).toBe(0.2);
    relay.rule = () => undefined;
    const more = await agreed(router, [{ share: 0.6 }, {}]);
    expect(more).toEqual(expect.arrayContaining(few));
    expect(0 < few.length && few.length < more.length && more.length < users.length).toBe(true);

    await passStage();
    expect(await agreed(router, [{ ...live, checkpoint: 'tab-0001' }])).toEqual(users);
    expect((await all(onpolicy.checkpoints({ follow: false }))).at(-1)).toEqual(
      story.events.at(-1),
    );
  });

  it("names an outside server's model once that answers, and makes no guess before", async () => {
    relay.rule = () => ({ status: 503 });
    const outside = await runPipeline({ model: { url: relay.url } }, ['gateway']);
    const ask = async () =>
      (await fetch(`${outside.url}/v1/policies/tab/assignment?user_id=user-1`)).json();
    try {
      expect(await ask()).toMatchObject({ checkpoint: 'base', model: null });
      relay.rule = () => ({ status: 200, body: JSON.stringify({ data: [{ id: 'their-7b' }] }) });
      await eventually(async () => expect(await ask()).toMatchObject({ model: 'their-7b' }));
    } finally {
      await outside.stop();
    }
  });

  it('is still answered while the log is down, when the split is not', async () => {
    jest.spyOn(log, 'read').mockRejectedValue(new Error('no leader'));
    expect((await get('tab/assignment?user_id=user-1')).status).toBe(200);
    expect((await get('tab/split')).status).toBe(503);
  });

  it.each([
    ['tab/assignment', 400, 'user_id: must be given once'],
    ['tab/assignment?user_id=a&user_id=b', 400, 'user_id: must be given once'],
    ['tab/assignment?userid=a', 400, 'did you mean "user_id"?'],
    ['tabs/assignment?user_id=a', 404, 'did you mean "tab"?'],
  ])('answers %s with a %d', async (path, status, message) => {
    const reply = await get(path);
    const error = { message: expect.stringContaining(message) };
    expect([reply.status, await reply.json()]).toMatchObject([status, { error }]);
  });

  it('gives no router for an unknown policy, or once its wait is given up', async () => {
    await expect(onpolicy.router('tabs')).rejects.toThrow('did you mean "tab"?');
    relay.rule = () => 'hang';
    await expect(onpolicy.router('tab', { timeoutMs: 20 })).rejects.toThrow('no split of tab came');
    const signal = AbortSignal.abort(new Error('stopped'));
    await expect(onpolicy.router('tab', { signal })).rejects.toThrow('stopped');
  });
});

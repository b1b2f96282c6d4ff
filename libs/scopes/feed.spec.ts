import { expect, it } from '@jest/globals';
import type { Policy } from '../config/config.js';
import type { Log } from '../log/log.js';
import { initialRelease } from '../release/release.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { ScopeFeed } from './feed.js';

const WEB = 'tab@web';

it('wakes a scope for its release while the rewards are unread, and tells it of no progress', async () => {
  let deliver = (): void => undefined;
  let onRead = (): void => undefined;
  const isReading = new Promise<void>((resolve) => (onRead = resolve));
  const log = {
    extents: () => Promise.resolve([{ partition: 0, end: 0 }]),
    read: (topic: string) =>
      new Promise((resolve) => {
        if (topic !== 'rewards') return resolve([]);
        deliver = () => resolve([]);
        onRead();
      }),
  } as unknown as Log;
  let release = initialRelease(WEB);
  const releases = {
    of: () => release,
    catchUp: () => Promise.resolve(),
    scopesOf: () => new Set([WEB]),
  };
  const { signal } = new AbortController();
  const feed = new ScopeFeed(log, {} as Warehouse, releases, signal);
  await feed.closedUntil(WEB);
  const reading = feed.readRewards();
  await isReading;

  const order: string[] = [];
  const progress = feed.closedUntil(WEB).then(() => order.push('progress'));
  const sleep = feed.mark(WEB)(signal);
  release = { ...release };
  await feed.readReleases();
  await sleep;
  await new Promise(setImmediate);
  order.push('woken');
  deliver();
  await Promise.all([reading, progress]);
  expect(order).toEqual(['woken', 'progress']);
});

it('gives no scope the place of a batch that has yet to reach the log', async () => {
  const API = 'tab@api';
  const states = new Map([WEB, API].map((name) => [name, initialRelease(name)]));
  const releases = {
    of: (name: string) => states.get(name)!,
    catchUp: () => Promise.resolve(),
    scopesOf: () => new Set(states.keys()),
  };
  const { signal } = new AbortController();
  const feed = new ScopeFeed({} as Log, {} as Warehouse, releases, signal);
  const sealed: string[] = [];
  const seal = (name: string) =>
    feed.whenFreeToTrain(
      { name, scope_adapters: { max_training: 1 } } as Policy,
      releases.of(name),
      () => Promise.resolve(sealed.push(name)),
      signal,
    );

  const [first, waiting] = [seal(WEB), seal(API)];
  await first;
  await feed.inTurn(() => Promise.resolve(), signal);
  // Its own place does not keep out a scope whose command was lost.
  await seal(WEB);
  expect(sealed).toEqual([WEB, WEB]);

  states.set(WEB, { ...releases.of(WEB), batches: 1 });
  await feed.readReleases();
  await waiting;
  expect(sealed).toEqual([WEB, WEB, API]);
});

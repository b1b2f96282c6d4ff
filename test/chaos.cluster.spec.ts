// Faults under load. docs/operations.md says how to run the long form.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';
import type { EventInput } from '../libs/events/input.js';
import { startCluster, type Cluster } from './cluster.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';

const full = process.env.ONPOLICY_TEST_CHAOS === 'full';
const EPISODES = full ? 100_000 : 6000;
const BROKERS = Number(process.env.ONPOLICY_TEST_BROKERS ?? 1);
const REQUEST_EPISODES = 100;
const random = mersenne(Number(process.env.ONPOLICY_TEST_SEED ?? 1));

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster(
    ['gateway', 'scorer', 'rewarder', 'controller', 'trainer'],
    {
      ONPOLICY_LOG__KAFKA__SESSION_TIMEOUT: '6s',
      // No outage may outlast a window, or the right reward would depend on timing.
      ONPOLICY_POLICIES__TAB__WINDOW: '1h',
      ONPOLICY_POLICIES__DEFAULT__WINDOW: '1h',
      ONPOLICY_POLICIES__TAB__BATCH__MIN_EPISODES: '200',
      ONPOLICY_POLICIES__TAB__BATCH__MAX_EPISODES: '200',
      // The load's logprobs are made up.
      ONPOLICY_POLICIES__TAB__TRAINING__MAX_LOGPROB_GAP: '1000',
      // Every candidate is rejected, so that each cycle has the same steps.
      ONPOLICY_POLICIES__TAB__GATE__MAX_KL: '0.000001',
      ONPOLICY_POLICIES__BRIEF__WINDOW: '1s',
    },
    BROKERS,
  );
  await cluster.up();
});
afterAll(() => cluster?.stop());

/** An episode's opening, what follows it later, and the reward that the two earn. */
function story(number: number, checkpoint: string) {
  const episode = `e${number}`;
  const own = { conversation_id: `c${number % 5003}` };
  const close = signal('close', episode, own);
  const kind = number % 10;
  if (kind === 0) {
    return { opening: inference(episode, { ...own, policy: 'brief' }), later: [], reward: -0.1 };
  }
  if (kind <= 3) {
    const [survival, dissatisfied] = [(number % 8) / 8, (number % 4) / 4];
    const later = [
      signal('tool_call', episode, { ...own, name: 'Edit', status: 'declined' }),
      signal('edit_check', episode, { ...own, edit_id: 'x', survival }),
      signal('follow_up', episode, { ...own, dissatisfied }),
      close,
    ];
    return { opening: inference(episode, own), later, reward: survival - dissatisfied / 2 - 0.25 };
  }
  const [outcome, reward] = number % 3 === 0 ? ['accepted', 0.75] : ['rejected', -0.25];
  const opening = inference(episode, { ...own, policy: 'tab', checkpoint });
  return { opening, later: [signal('suggestion', episode, { ...own, outcome }), close], reward };
}

const expected = new Map<string, number>();
const tally = { requests: 0, resent: 0 };
let owed: EventInput[] = [];

/** As a product would: to any gateway, again and again until one acknowledges it. */
async function deliver(events: EventInput[]): Promise<void> {
  for (let attempt = 0; attempt < 1200; attempt++) {
    const url = cluster.urlOf(tally.requests++ % 2 === 0 ? 'gateway' : 'gateway-2');
    const receipt = await fetch(`${url}/v1/events`, {
      method: 'POST',
      body: JSON.stringify(events),
    })
      .then((response) => (response.status === 202 ? response.json() : null))
      .catch(() => null);
    if (receipt) return expect(receipt).toEqual({ accepted: events.length, rejected: [] });
    tally.resent++;
    await sleep(100);
  }
  throw new Error('no gateway acknowledged the events');
}

/** Each request opens episodes and ends those of the one before, so some are always open. */
async function load(episodes: number): Promise<void> {
  const { policies } = await eventually(() => cluster.client.status());
  const { live } = policies.find(({ name }) => name === 'tab')!;
  for (const until = Math.min(EPISODES, expected.size + episodes); expected.size < until;) {
    const stories = Array.from({ length: REQUEST_EPISODES }, (_, n) =>
      story(expected.size + n, live),
    );
    await deliver([...owed, ...stories.map(({ opening }) => opening)]);
    for (const { opening, reward } of stories) expected.set(opening.episode_id!, reward);
    owed = stories.flatMap(({ later }) => later);
    await sleep(50);
  }
}

async function kill(name: string): Promise<void> {
  await cluster.processes.get(name)!.end('SIGKILL');
  await cluster.start(name);
}

const partitionsOf = async (name: string) =>
  (await cluster.metric(name, 'onpolicy_open_episodes')).length;

/** Each fault is given the load that runs beside it. */
type Fault = [name: string, run: (loading: Promise<void>) => Promise<void>];

/** The load must get through while a broker is away, unless it is the first, which is the controller. */
const restartBroker = (index: number): Fault => [
  `restart broker ${index + 1}`,
  async (loading) => {
    const broker = cluster.brokers[index]!;
    await broker.stop('SIGKILL');
    if (index > 0) await loading;
    await broker.start();
  },
];

const OUTAGES: Fault[] = [
  ...Array.from({ length: BROKERS }, (_, index) => restartBroker(index)),
  [
    'take the warehouse down',
    (loading) => cluster.clickHouse.outage(() => Promise.all([loading, sleep(3000)])),
  ],
  [
    'freeze a rewarder past its timeout',
    async () => {
      const { child } = cluster.processes.get('rewarder')!;
      child.kill('SIGSTOP');
      try {
        await eventually(async () => expect(await partitionsOf('rewarder-2')).toBe(6));
      } finally {
        child.kill('SIGCONT');
      }
    },
  ],
];

function schedule(): Fault[] {
  const core = ['gateway', 'scorer', 'rewarder', 'warehouse', 'controller', 'trainer'];
  const victims = full ? [...cluster.names, ...core, ...core.slice(0, 4), 'rewarder-2'] : core;
  const kills = victims.map((name): Fault => [`kill -9 ${name}`, () => kill(name)]);
  return [...kills, ...OUTAGES]
    .map((fault) => ({ fault, place: uniformInt(random, 0, 1e9) }))
    .sort((a, b) => a.place - b.place)
    .map(({ fault }) => fault);
}

async function readStream<T>(name: string): Promise<T[]> {
  const all: T[] = [];
  for (let cursor = '', more = true; more;) {
    const response = await fetch(`${cluster.urlOf('gateway')}/v1/${name}?limit=1000${cursor}`);
    expect(response.status).toBe(200);
    const page = (await response.json()) as { records: T[]; cursor: string; more: boolean };
    all.push(...page.records);
    [cursor, more] = [`&cursor=${page.cursor}`, page.more];
  }
  return all;
}

type Rewarded = { episode_id: string; reward: number };

function expectExactlyOnce(rewards: Rewarded[]): void {
  const wrong = rewards.filter(({ episode_id, reward }) => reward !== expected.get(episode_id));
  const distinct = new Set(rewards.map(({ episode_id }) => episode_id)).size;
  expect({ wrong: wrong.slice(0, 5), rewards: rewards.length, distinct }).toEqual({
    wrong: [],
    rewards: EPISODES,
    distinct: EPISODES,
  });
}

it(
  'gives every acknowledged episode one reward, of the right value, through every fault',
  async () => {
    const faults = schedule();
    for (const [name, run] of faults) {
      // A fault strikes only once the last is mended, so that it finds a process with work to do.
      await eventually(async () => {
        expect([await partitionsOf('rewarder'), await partitionsOf('rewarder-2')]).toEqual([3, 3]);
      });
      process.stderr.write(`${expected.size} episodes acknowledged; now to ${name}\n`);
      const loading = load(Math.ceil(EPISODES / faults.length));
      await Promise.all([loading, sleep(uniformInt(random, 50, 300)).then(() => run(loading))]);
    }
    await deliver(owed);

    await eventually(async () => {
      await cluster.client.settle();
      expect(await cluster.client.rows("SELECT * FROM ledger WHERE status = 'pending'")).toEqual(
        [],
      );
    });
    expectExactlyOnce(await readStream<Rewarded>('rewards'));
    expectExactlyOnce(
      await cluster.client.rows<Rewarded>('SELECT episode_id, reward FROM episodes'),
    );
    const counts = await cluster.client.rows(
      `SELECT (SELECT count() FROM inferences) AS inferences, (SELECT sum(episodes) FROM ledger) AS ledger,
              (SELECT count() FROM placements) AS strays, (SELECT count() FROM dead_letters) AS dead_letters`,
    );
    expect(counts).toEqual([
      { inferences: EPISODES, ledger: EPISODES, strays: 0, dead_letters: 0 },
    ]);

    // With two controllers and two trainers, each step of each cycle still stands once.
    const cycle = ['batch_sealed', 'checkpoint_published', 'kl', 'gate', 'checkpoint_rejected'];
    const steps = await eventually(async () => {
      const events = await readStream<{ type: string; check?: string }>('checkpoints');
      expect(events.length).toBeGreaterThanOrEqual(cycle.length);
      return events.map(({ type, check }) => check ?? type);
    });
    expect(steps).toEqual(steps.map((_, index) => cycle[index % cycle.length]));
    process.stderr.write(
      `${faults.length} faults, ${tally.resent} of ${tally.requests} requests resent, ${steps.length} checkpoint events\n`,
    );
  },
  full ? 1_800_000 : 600_000,
);

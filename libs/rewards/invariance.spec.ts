// Whatever happens to events on their way, each episode gets the one reward that its story earns.
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EPOCH, SteppedPipeline, type Crash } from '../../test/stepped-pipeline.js';
import type { EventInput } from '../events/input.js';
import type { Reward } from '../records/types.js';

const WINDOW = 30_000;
const HORIZON = 180_000;
const YEAR = 365 * 86_400_000;
const timing = { window: '30s', max_age: '60s' };
const SETTINGS = { dedup_horizon: '180s', policies: { default: timing, tab: timing } };

const eighths = fc.nat(8).map((count) => count / 8);

/** What happened in one episode. */
const story = fc.record({
  conversation: fc.nat(2),
  /** Stories overlap, and a run of them outlasts the horizon. */
  gap: fc.oneof(fc.nat(WINDOW), fc.nat(HORIZON)),
  policy: fc.constantFrom('default', 'tab'),
  calls: fc.integer({ min: 1, max: 3 }),
  tools: fc.array(fc.constantFrom('ok', 'failed', 'invalid', 'declined'), { maxLength: 4 }),
  /** For each edit, its checks from first to last. */
  edits: fc.array(fc.array(eighths, { maxLength: 3 }), { maxLength: 2 }),
  dissatisfied: fc.option(eighths),
  outcome: fc.option(fc.constantFrom('accepted', 'rejected', 'not_shown')),
  closes: fc.boolean(),
});
type Story = typeof story extends fc.Arbitrary<infer T> ? T : never;

const stories = fc.array(story, { minLength: 1, maxLength: 8, size: 'max' });

/** The presets' arithmetic, worked from the story with none of the product's code. */
function earned({ policy, calls, tools, edits, dissatisfied, outcome }: Story): number {
  // Edits come after the calls, and name the first inference.
  const endsOnAnEdit = edits.length > 0 && calls === 1;
  if (tools.at(-1) === 'invalid' && !endsOnAnEdit) return policy === 'tab' ? -0.25 : -2;
  if (policy === 'tab')
    return { accepted: 0.75, rejected: -0.25, not_shown: 0 }[outcome ?? 'not_shown'];
  const kept = edits.flatMap((checks) => checks.slice(-1));
  const persistence = kept.reduce((sum, share) => sum + share / kept.length, 0);
  const count = (status: string) => tools.filter((tool) => tool === status).length;
  return Math.max(
    -2,
    persistence - (dissatisfied ?? 0.2) / 2 - count('invalid') / 4 - count('declined') / 4,
  );
}

interface Delivery {
  time: number;
  event: EventInput;
}

/** How events are mistreated. Each function is asked once for each event. */
interface Weather {
  /** Under one window, so that any order is possible and nothing is late. */
  delay?: () => number;
  resends?: () => number[];
  skew?: number;
}

function deliveriesOf(all: Story[], { delay, resends, skew = 0 }: Weather = {}): Delivery[] {
  let start = 0;
  const firsts = all.flatMap((told, index) => {
    start += told.gap;
    const episode = `e${index}`;
    const bodies = [
      ...Array.from({ length: told.calls }, (_, sequence) => ({
        ...{ type: 'inference', id: `${episode}-i${sequence}`, policy: told.policy, sequence },
        ...{ checkpoint: 'base', prompt_tokens: [1], completion_tokens: [2], logprobs: [-1] },
      })),
      ...told.tools.map((status) => ({ type: 'tool_call', name: 'tool', status })),
      // These name no episode, and have to find it through each other.
      ...told.edits.flatMap((checks, edit) => [
        {
          type: 'edit',
          id: `${episode}-d${edit}`,
          path: 'f',
          inference_id: `${episode}-i0`,
          episode_id: null,
        },
        ...checks.map((survival) => ({
          type: 'edit_check',
          edit_id: `${episode}-d${edit}`,
          survival,
          episode_id: null,
        })),
      ]),
      ...(told.dissatisfied === null
        ? []
        : [{ type: 'follow_up', dissatisfied: told.dissatisfied }]),
      ...(told.outcome === null ? [] : [{ type: 'suggestion', outcome: told.outcome }]),
      ...(told.closes ? [{ type: 'close' }] : []),
    ];
    return bodies.map((body, order) => ({
      time: start + (body.type === 'close' ? WINDOW - 1 : (delay?.() ?? order)),
      event: {
        ...{
          id: `${episode}-${order}`,
          conversation_id: `c${told.conversation}`,
          episode_id: episode,
        },
        at: EPOCH + start + order + skew,
        ...body,
      } as EventInput,
    }));
  });
  const copies = firsts.flatMap(({ time, event }) =>
    (resends?.() ?? []).map((after) => ({ time: time + after, event })),
  );
  return [...firsts, ...copies].sort((a, b) => a.time - b.time);
}

type Restart = { scorer?: Crash; rewarder?: Crash } | null;

async function run(deliveries: Delivery[], restartAfter: () => Restart = () => null) {
  const pipeline = await SteppedPipeline.open({ ...SETTINGS, log: { partitions: 2 } });
  for (const { time, event } of deliveries) {
    await pipeline.send(time, event);
    const restart = restartAfter();
    if (!restart) continue;
    await pipeline.score(restart.scorer);
    await pipeline.reward(restart.rewarder);
  }
  await pipeline.runUntil(pipeline.time + HORIZON);
  const rewards = await pipeline.records('rewards');
  const placements = await pipeline.placements();
  const { replayFrom } = await pipeline.log.position(
    { group: 'rewarder', topic: 'observations' },
    0,
  );
  await pipeline.log.close();
  rewards.sort((a, b) => a.episode_id.localeCompare(b.episode_id));
  return { rewards, placements, replayFrom };
}

function expectEarned(rewards: Reward[], all: Story[]): void {
  expect(rewards).toMatchObject(
    all.map((told, index) => ({
      episode_id: `e${index}`,
      reward: expect.closeTo(earned(told), 12),
      tool_calls: told.tools.length,
      edits: told.edits.length,
      inference_ids: Array.from({ length: told.calls }, (_, call) => `e${index}-i${call}`),
      close_reason: told.closes ? 'close' : 'window',
      excluded_reason: null,
    })),
  );
}

const supply = <T>(values: fc.Arbitrary<T>) =>
  fc.infiniteStream(values).map((stream) => () => stream.next().value as T);

const delay = supply(fc.nat(WINDOW - 2));
const resends = supply(fc.array(fc.nat(HORIZON - 1), { maxLength: 2 }));
const skew = fc.constantFrom(-YEAR, YEAR);
const crash = fc.option(
  fc.record({ entries: fc.integer({ min: 1, max: 6 }), committed: fc.boolean() }),
  {
    nil: undefined,
    freq: 2,
  },
);
const restarts = supply(fc.oneof(fc.constant(null), fc.record({ scorer: crash, rewarder: crash })));

describe('rewards are the same', () => {
  it.each<[string, fc.Arbitrary<Weather>]>([
    ['in fair weather', fc.constant({})],
    ['with duplicates, also after the close', fc.record({ resends })],
    ['with events reordered, and signals early', fc.record({ delay })],
    ["with a client's clock a year off", fc.record({ skew })],
    ['with all of these', fc.record({ delay, resends, skew })],
  ])('%s', async (_name, weather) => {
    const property = fc.asyncProperty(stories, weather, async (all, given) => {
      const { rewards, placements } = await run(deliveriesOf(all, given));
      expectEarned(rewards, all);
      expect(placements.filter(({ outcome }) => outcome !== 'counted')).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  it('with the scorer and the rewarder restarted at any point', async () => {
    let shortReplays = 0;
    const weather = fc.record({ delay, resends });
    const property = fc.asyncProperty(stories, weather, restarts, async (all, given, restart) => {
      const deliveries = deliveriesOf(all, given);
      const [calm, stormy] = [await run(deliveries), await run(deliveries, restart)];
      expectEarned(stormy.rewards, all);
      expect(stormy.rewards).toEqual(calm.rewards);
      expect(stormy.placements).toEqual(calm.placements);
      if (stormy.replayFrom > 0) shortReplays++;
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
    // The runs were long enough that restarts did not simply replay the whole log.
    expect(shortReplays).toBeGreaterThan(10);
  });
});

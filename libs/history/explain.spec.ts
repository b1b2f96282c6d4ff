import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { completion, inference, signal } from '../../test/events.js';
import { openHistory, type History } from '../../test/history.js';
import { EPOCH } from '../../test/stepped-pipeline.js';
import { toMessage } from '../log/topics.js';
import type { ReleaseEvent } from '../release/release.js';
import { explain } from './explain.js';
import type { Training } from './fate.js';
import { appendRevisions } from './revisions.js';

const HOUR = 3_600_000;

let history: History;
const explained = (
  episode_id: string,
  conversation_id?: string,
  mode: Training['mode'] = 'train',
) =>
  explain(history.client, { episode_id, conversation_id }, () => ({
    mode,
    batch: { min_episodes: 64, max_episodes: 99 },
  }));

const common = { policy: 'tab', parent: 'base', reward_version: 'v', uri: 'u', content_hash: 'h' };
const sealed = (batch_id: string, from: number, until: number): ReleaseEvent => ({
  ...{ type: 'batch_sealed', ...common, batch_id, trainer: 'builtin', checkpoints: ['base'] },
  ...{ arrived_from: EPOCH + from, arrived_until: EPOCH + until, episodes: 1, mean_reward: 0.75 },
  ...{ parent_uri: null, parent_content_hash: null, base_revision: null, tokenizer_hash: null },
  ...{ settings: {}, deadline: EPOCH, reason: 'r' },
});
const release: ReleaseEvent[] = [
  sealed('b1', 0, 10),
  {
    ...{ type: 'checkpoint_published', ...common, checkpoint: 'c1', batch_id: 'b1', kind: 'lora' },
    ...{ base_model: 'm', base_revision: 'r', tokenizer_hash: 't', diagnostics: {} },
    ...{ kl: null, entropy: null, clipped_share: null, effective_sample_size: null },
  },
  { type: 'checkpoint_rejected', policy: 'tab', checkpoint: 'c1', reason: 'too far' },
  sealed('b2', 10, 20),
];

beforeAll(async () => {
  const reward = { preset: 'agent', feedback: { tests: { weight: 2, missing: 0 } } } as const;
  history = await openHistory({ policies: { default: { reward } } });
  const { pipeline } = history;
  await pipeline.send(
    0,
    inference('turn', { latency_ms: 120, finish_reason: 'stop' }),
    signal('edit', 'turn', { path: 'a.ts', episode_id: null }),
    signal('edit_check', 'turn', { edit_id: 'turn-edit', survival: 0.5, weight: 40 }),
    signal('feedback', 'turn', { name: 'tests', value: 1, inference_id: 'turn-inference' }),
    signal('close', 'turn'),
    signal('follow_up', 'turn', { text: 'x'.repeat(999), dissatisfied: 1 }),
    ...completion('trained', 'accepted'),
    ...completion('stale', 'accepted', { checkpoint: 'old' }),
    ...['one', 'two'].map((conversation_id) => inference('twin', { conversation_id })),
  );
  await pipeline.send(10, ...completion('sealed', 'accepted'));
  await pipeline.send(20, ...completion('ready', 'accepted'));
  await pipeline.send(HOUR, inference('open'));
  await pipeline.log.append(release.map((event) => toMessage(event)));
  await history.storeUntil(HOUR);
  pipeline.time++;
  const trained = (await pipeline.records('rewards')).find(
    ({ episode_id }) => episode_id === 'trained',
  )!;
  await appendRevisions(pipeline.log, history.define('tab'), [{ ...trained, revision: 1 }]);
  await history.storeUntil(HOUR + 1);
});
afterAll(() => history.close());

describe('explain', () => {
  it('gives the timeline and each term', async () => {
    const at = '2030-01-01T00:00:00.000Z';
    expect(await explained('turn')).toMatchObject({
      ...{ policy: 'default', checkpoint: 'base', closed_at: at, close_reason: 'close' },
      timeline: [
        {
          at,
          type: 'inference',
          name: 'base',
          outcome: 'stop',
          latency_ms: 120,
          completion_length: 2,
        },
        { type: 'edit', text: 'a.ts', placement: 'counted' },
        { type: 'edit_check', value: 0.5, weight: 40, refers_to: 'turn-edit', text: null },
        { type: 'feedback', name: 'tests', value: 1 },
        { type: 'close' },
        { type: 'follow_up', placement: 'late', text: 'x'.repeat(300) },
      ],
      reward: expect.closeTo(2.15),
      terms: [
        { term: 'declined_tool_calls', weight: -0.25, value: 0, observed: true, earned: 0 },
        { term: 'dissatisfied', weight: -0.5, value: 0.2, observed: false, earned: -0.1 },
        { term: 'edit_persistence', weight: 1, value: 0.25, observed: true, earned: 0.25 },
        { term: 'feedback.tests', weight: 2, value: 1, observed: true, earned: 2 },
        { term: 'invalid_tool_calls', earned: 0 },
      ],
      step_rewards: { 'turn-inference': 2 },
      revisions: [{ revision: 0 }],
    });
  });

  it('names the batch, its checkpoint, and what became of that', async () => {
    expect(await explained('trained')).toMatchObject({
      status: 'trained',
      revisions: [{ in_batch: true }, { in_batch: false }],
      fate: 'It went into the batch b1, which trained the checkpoint c1.',
      batch: {
        ...{ batch_id: 'b1', checkpoint: 'c1' },
        checkpoint_events: [
          { type: 'checkpoint_published', at: '2030-01-01T01:00:00Z' },
          { type: 'checkpoint_rejected', reason: 'too far' },
        ],
      },
    });
  });

  it.each([
    ['sealed', 'train', 'ready', 'b2, which waits for its trainer'],
    ['ready', 'train', 'ready', 'sealed at 64 episodes'],
    ['ready', 'observe', 'ready', 'only observes'],
    ['stale', 'train', 'excluded', '(other_checkpoint): when its cohort was sealed'],
    ['open', 'train', 'pending', 'still open'],
  ] as const)('says why %s trained nothing in mode %s', async (id, mode, status, why) => {
    const { fate, ...rest } = await explained(id, undefined, mode);
    expect([rest.status, fate]).toEqual([status, expect.stringContaining(why)]);
  });

  it('asks for the conversation where an id is not unique', async () => {
    await expect(explained('twin')).rejects.toThrow(/name one of "(one", "two|two", "one)"$/);
    expect(await explained('twin', 'two')).toMatchObject({
      conversation_id: 'two',
      timeline: [{}],
    });
  });

  it('says what an unknown id is instead', async () => {
    await expect(explained("no' such")).rejects.toThrow('there is no episode "no\' such"');
    await expect(explained('turn-inference')).rejects.toThrow('of the episodes "turn"');
  });

  it('agrees with the ledger, which counts every episode once', async () => {
    const ledger = await history.query(
      'SELECT status, sum(episodes) AS total FROM ledger GROUP BY status ORDER BY status',
    );
    expect(ledger.map(Object.values)).toEqual([
      ['excluded', 1],
      ['pending', 1],
      ['ready', 5],
      ['trained', 1],
    ]);
  });
});

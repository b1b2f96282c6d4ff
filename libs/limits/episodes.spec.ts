import { afterEach, describe, expect, it } from '@jest/globals';
import { inference, signal } from '../../test/events.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';
import { loadConfig } from '../config/load.js';
import { summarise } from '../episodes/summary.js';
import { parseEvent, type EventInput } from '../events/input.js';
import { encode } from '../records/codec.js';
import type { ObservedInference } from '../records/types.js';
import { fitting } from '../rewards/fitting.js';
import { definePolicy } from '../rewards/policy.js';
import { observe } from '../scoring/observe.js';
import { LIMITS, MIB } from './limits.js';

const HOUR = 3_600_000;

let pipeline: SteppedPipeline;

async function begin(...events: EventInput[]) {
  pipeline = await SteppedPipeline.open({ policies: { default: { max_events: 4 } } });
  await pipeline.send(0, ...events);
}

async function end() {
  await pipeline.runUntil(HOUR);
  const [reward, ...others] = await pipeline.records('rewards');
  expect(others).toEqual([]);
  const late = (await pipeline.placements()).filter(({ outcome }) => outcome === 'late');
  return { ...reward!, late: late.map(({ id }) => id) };
}

const call = (id: string, status = 'ok', fields = {}) =>
  signal('tool_call', 'e', { id, name: 'Bash', status, ...fields });
const keptEdit = signal('edit_check', 'e', { edit_id: 'a', survival: 1 });
const FULL = [inference('e'), keptEdit, call('1'), call('2')];

describe('an episode', () => {
  afterEach(() => pipeline.log.close());

  it('is priced as usual at its limit, which neither copies nor its close count towards', async () => {
    await begin(...FULL, ...FULL, signal('close', 'e'));
    expect(await end()).toMatchObject({ reward: 0.9, late: [] });
  });

  it('past its limit gets the minimum and is trained on, so no penalty hides among the rest', async () => {
    const rest = [call('4', 'declined'), inference('e', { id: 'more' })];
    await begin(...FULL, call('3'), ...rest, signal('close', 'e'));
    expect(await end()).toMatchObject({
      ...{ reward: -2, terms: { edit_persistence: 1, too_many_events: -2.9 } },
      ...{ excluded_reason: null, close_reason: 'close', late: ['4', 'more'] },
    });
  });

  it('is still kept out of training by a private event past its limit', async () => {
    const hidden = ['4', '5'].map((id) => call(id, 'ok', { private: true }));
    await begin(...FULL, call('3'), ...hidden);
    expect(await end()).toMatchObject({ reward: -2, excluded_reason: 'private', late: ['5'] });
  });

  it('keeps the limit that it began under, through a restart with another', async () => {
    await begin(...FULL);
    await pipeline.runUntil(1000);
    pipeline.config = loadConfig({});
    await pipeline.send(2000, inference('e', { id: 'more' }));
    expect(await end()).toMatchObject({ reward: -2 });
  });

  it('gets a reward that fits in a record, whatever its inferences add up to', async () => {
    const attributes = (name: string) => ({ explored: 'true', [name]: 'x'.repeat(9 * MIB) });
    await begin(...['a', 'b'].map((id) => inference('e', { id, attributes: attributes(id) })));
    const reward = await end();
    expect([Object.keys(reward.attributes), reward.excluded_reason]).toEqual([['explored'], null]);

    const inference_ids = Array.from({ length: 70_000 }, (_, at) => String(at).padEnd(256, 'x'));
    const cut = fitting({ ...reward, inference_ids });
    expect([cut.reward, cut.excluded_reason]).toEqual([reward.reward, 'too_large']);
    expect(encode(cut).length).toBeLessThan(LIMITS.eventBytes);
  });
});

it('excludes a chain of parents that is too long to restore, unless a release scored it', () => {
  const root = observe(parseEvent(inference('e')), 0, () => null) as ObservedInference;
  function reasonOf(length: number, max_events: number | null, isLinked = true) {
    const inferences = Array.from({ length }, (_, order) => {
      const parent_id = isLinked && order > 0 ? `${order - 1}` : null;
      return { observation: { ...root, id: `${order}`, parent_id }, time: 0, order };
    });
    const definition = { ...definePolicy('default', loadConfig({}).policies), max_events };
    const closing = { time: 1, reason: 'close' } as const;
    const episode = { conversationId: 'e', episodeId: 'e', signals: [], closing };
    return summarise({ ...episode, definition, inferences }).excluded_reason;
  }
  const most = LIMITS.linkedInferences;
  expect(reasonOf(most + 1, 100_000)).toBe('too_large');
  const others = [
    reasonOf(most, 100_000),
    reasonOf(most + 1, null),
    reasonOf(most + 1, 100_000, false),
  ];
  expect(others).toEqual([null, null, null]);
});

import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { ReleaseStory } from '../../test/release-events.js';
import { splitOf } from './assignment.js';
import { decide } from './decide.js';
import { evolve } from './evolve.js';
import { liveOf, trialOf, type ReleaseEvent } from './release.js';

const HOUR = 3_600_000;
const story = (settings?: object) => new ReleaseStory(settings);
const typesOf = (events: ReleaseEvent[]) => events.map(({ type }) => type);
const armsOf = ({ state }: ReleaseStory) =>
  splitOf(state, () => null).arms.map(({ arm, checkpoint, share }) => [arm, checkpoint, share]);
const why = { policy: 'tab', reason: 'r' };
const span = { arrived_from: 5, arrived_until: 9 };
const outage: ReleaseEvent = {
  ...{ type: 'coverage_changed', ...why, ...span },
  ...{ signal: 'follow_up', usual: 0.7, found: 0 },
};
const halt: ReleaseEvent = { type: 'training_halted', ...why, checkpoint: null, examples: [] };
const proposal = (checkpoint: string): ReleaseEvent => ({
  ...{ type: 'model_proposed', ...why, checkpoint },
  ...{ url: 'http://127.0.0.1:1', model: null },
});

describe('a batch', () => {
  it('is taken from the live checkpoint and its parent, one at a time', () => {
    const tab = story().release().release().seal();
    expect(tab.events.at(-1)).toMatchObject({
      ...{ batch_id: 'tab-batch-0003', parent: 'tab-0002' },
      checkpoints: ['tab-0002', 'tab-0001'],
    });
    expect(tab.step).toEqual({ type: 'wait' });
    const { length } = tab.events;
    expect(tab.seal().events).toHaveLength(length);
  });

  it('times out at its deadline, and takes no answer after that', () => {
    const tab = story().seal();
    tab.now = 59_999;
    expect([tab.control(), decide(tab.state, { type: 'time_out', now: tab.now })]).toEqual([
      [],
      [],
    ]);
    tab.now++;
    tab.control();
    expect(tab.publish().state).toMatchObject({
      ...{ batches: 1, sealedUntil: 10, cycle: { phase: 'collecting' } },
      failure: { reason: expect.stringContaining('answered by 1970-01-01T00:01:00.000Z') },
    });
  });

  it('takes no second answer, and none from a stale parent', () => {
    const tab = story().seal();
    expect(tab.state).toEqual(tab.publish({ parent: 'other' }).state);
    expect(tab.publish().state).toEqual(tab.publish({ checkpoint: 'other' }).state);
  });

  it('is never sealed in observe mode, and replaces the candidate in train mode', () => {
    const tab = story();
    tab.settings.mode = 'observe';
    expect(tab.step).toEqual({ type: 'wait' });
    tab.settings.mode = 'train';
    expect(tab.clear().step).toEqual({ type: 'collect' });
    expect(tab.seal().events.slice(-2)).toMatchObject([
      { type: 'checkpoint_rejected', checkpoint: 'tab-0001' },
      { type: 'batch_sealed', parent: 'base' },
    ]);
  });
});

describe('a candidate', () => {
  it('gets no traffic until it has passed the gate and the probe', () => {
    const tab = story().seal().publish();
    expect([tab.control(), tab.judge('gate').control()]).toEqual([[], []]);
    expect(
      decide(tab.state, { type: 'promote', reason: 'r', at: 0, ...tab.state.assignment }),
    ).toEqual([]);
    expect(typesOf(tab.judge('probe').control())).toEqual(['canary_started']);
  });

  it.each([
    ['gate', 'fail', 'probe'],
    ['gate', 'unknown', 'probe'],
    ['probe', 'fail', 'gate'],
  ] as const)('is rejected, and never trained on, when the %s says %s', (check, verdict, other) => {
    const tab = story().seal().publish().judge(other).judge(check, verdict);
    expect(tab.control()).toMatchObject([
      { type: 'checkpoint_rejected', reason: `${check}: ${verdict}` },
    ]);
    expect(tab.seal().events.at(-1)).toMatchObject({ parent: 'base', checkpoints: ['base'] });
  });

  it('climbs the ramp, and leaves a holdback behind', () => {
    const tab = story().canary();
    const around = (share: number) => [
      ['holdback', 'base', 0.1],
      ['canary', 'tab-0001', share],
      ['live', 'base', 1],
    ];
    expect(armsOf(tab)).toEqual(around(0.1));
    tab.now = HOUR;
    expect(tab.judge('canary').control()).toMatchObject([
      { rollout_id: 'tab-0001/2', stage: 2, stages: 2, at: HOUR, deadline: 25 * HOUR },
    ]);
    expect(armsOf(tab)).toEqual(around(0.5));
    expect(tab.judge('canary', 'pass', { rollout_id: 'tab-0001/1' }).control()).toEqual([]);
    expect(typesOf(tab.judge('canary').control())).toEqual(['checkpoint_promoted']);
    expect(armsOf(tab)).toEqual([
      ['holdback', 'base', 0.1],
      ['live', 'tab-0001', 1],
    ]);
  });

  it('goes on from the share that it has reached when the ramp is changed', () => {
    const tab = story().canary();
    tab.settings.canary.ramp = [0.05, 0.2, 0.4];
    expect(tab.judge('canary').control()).toMatchObject([{ share: 0.2, stage: 2, stages: 3 }]);
  });

  it('is promoted after the gate where the canary is off, which ends the holdback', () => {
    const tab = story().release();
    tab.settings.canary.ramp = [];
    expect(tab.clear().control()).toMatchObject([
      { type: 'checkpoint_promoted', reason: 'gate: pass; the canary is off' },
    ]);
    expect(armsOf(tab)).toEqual([['live', 'tab-0002', 1]]);
  });

  it.each([
    ['reject', 'checkpoint_rejected'],
    ['ask', 'approval_requested'],
  ])('is never promoted on an inconclusive canary: %s', (on_inconclusive, type) => {
    const start = () => story({ canary: { on_inconclusive } }).canary();
    expect(typesOf(start().judge('canary', 'unknown').control())).toEqual([type]);

    const unwatched = start();
    unwatched.now = 24 * HOUR;
    expect(unwatched.control()).toEqual([]);
    unwatched.now += HOUR;
    expect(unwatched.control()).toMatchObject([
      { type, reason: expect.stringContaining('check the evaluator') },
    ]);
    expect(unwatched.judge('canary').control()).toEqual([]);
  });

  it('waits for approval if so configured, and is still rolled back on harm', () => {
    const waiting = () => story({ approval: true }).release();
    expect(waiting().events.at(-1)).toMatchObject({ type: 'approval_requested' });
    expect(waiting().request('promote', 'tab-0001').control()).toMatchObject([
      { type: 'checkpoint_promoted', reason: 'by an operator: why' },
    ]);
    const harmed = waiting().request('promote', 'tab-0001').judge('canary', 'fail');
    expect(typesOf(harmed.control())).toEqual(['checkpoint_rolled_back']);
  });

  it('keeps a holdback when an operator promotes it before its canary', () => {
    const tab = story({ canary: { unit: 'conversation' } }).clear();
    tab.request('pause').request('promote', 'tab-0001').control();
    expect(tab.state.assignment).toEqual({ unit: 'conversation', holdback: 0.1 });
  });

  it('has its whole time for a stage that a pause put off', () => {
    const tab = story().canary().request('pause').judge('canary');
    tab.now = 30 * HOUR;
    expect(tab.request('resume').control()).toMatchObject([{ stage: 2, deadline: 54 * HOUR }]);
  });

  it('moves on no pass that was worked out before an exclusion', () => {
    const tab = story()
      .canary()
      .add({ type: 'period_excluded', ...why, ...span });
    const pass = (excluded_periods: number) =>
      tab.judge('canary', 'pass', { measurements: { excluded_periods } }).control();
    expect([pass(0), pass(1)].map(typesOf)).toEqual([[], ['canary_started']]);
  });

  it('cannot be promoted by an operator past the gate', () => {
    const tab = story().seal().publish().request('promote', 'tab-0001');
    expect(typesOf(tab.control())).toEqual(['request_refused']);
    expect(typesOf(tab.judge('probe').judge('gate').control())).toEqual(['canary_started']);
  });
});

describe('a rollback', () => {
  it('takes a harmful canary out at once, paused or not', () => {
    const tab = story().release().canary().request('pause').judge('canary', 'fail');
    expect(tab.control()).toMatchObject([
      { type: 'checkpoint_rolled_back', checkpoint: 'tab-0002', restored: 'tab-0001' },
    ]);
    expect(armsOf(tab).map(([arm]) => arm)).toEqual(['holdback', 'live']);
  });

  it("drops the checkpoint's descendants, its candidate and its batch", () => {
    const three = () => story().release().release().release();
    const rolledBack = { checkpoint: 'tab-0002', restored: 'tab-0001', dropped: ['tab-0003'] };
    expect(three().canary().request('rollback', 'tab-0002').control()).toMatchObject([
      { type: 'checkpoint_rejected', checkpoint: 'tab-0004' },
      rolledBack,
    ]);
    const tab = three().seal().request('rollback', 'tab-0002').request('rollback', 'tab-0002');
    expect(tab.control()).toMatchObject([{ type: 'training_failed' }, rolledBack]);
    expect(tab.publish().seal().events.at(-1)).toMatchObject({
      ...{ batch_id: 'tab-batch-0005', parent: 'tab-0001' },
      checkpoints: ['tab-0001', 'base'],
    });
  });

  it('halts training when the monitors spoke, also just after the promotion', () => {
    const examples = [{ conversation_id: 'c', episode_id: 'e' }];
    for (const tab of [story().canary(), story().release()]) {
      expect(tab.judge('monitors', 'fail', { examples }).control()).toMatchObject([
        { type: 'checkpoint_rolled_back', checkpoint: 'tab-0001', restored: 'base' },
        { type: 'training_halted', checkpoint: 'tab-0001', reason: 'monitors: fail', examples },
      ]);
      expect(tab.step).toEqual({ type: 'wait' });
    }
  });
});

describe('a hold', () => {
  it.each<[string, (tab: ReleaseStory) => ReleaseStory]>([
    ['halt', (tab) => tab.add(halt)],
    ['pause', (tab) => tab.request('pause')],
    ['signal outage', (tab) => tab.add(outage)],
  ])('by a %s stops sealing and releasing until an operator resumes', (_, hold) => {
    expect(hold(story()).seal().state.batches).toBe(0);
    const tab = hold(story().clear());
    expect(tab.control()).toEqual([]);
    expect(typesOf(tab.request('resume').control())).toEqual(['canary_started']);
    expect(hold(tab).judge('canary').control()).toEqual([]);
  });

  it('by an outage outlasts the exclusion of another period', () => {
    const outageAfter = (arrived_from: number) =>
      story().add(outage, { type: 'period_excluded', ...why, arrived_from, arrived_until: 20 })
        .state.outage;
    expect([outageAfter(9), outageAfter(8)]).toEqual([outage, null]);
  });

  it('has a stage judged again once the period in doubt is excluded', () => {
    const tab = story().canary().judge('canary').add(outage);
    expect(tab.add({ type: 'period_excluded', ...why, ...span }).control()).toEqual([]);
    expect(typesOf(tab.judge('canary').control())).toEqual(['canary_started']);
  });
});

describe('another model', () => {
  it('becomes the candidate in its turn, and while it is live nothing is trained', () => {
    const tab = story().canary().add(proposal('big'), proposal('big'));
    tab.judge('canary', 'fail').control();
    tab.judge('probe').judge('gate').request('promote', 'big').control();
    expect([liveOf(tab.state), tab.state.proposals]).toEqual(['big', []]);
    expect(tab.seal().state.batches).toBe(1);
  });

  it('waits for a batch that was sealed as it was proposed', () => {
    const tab = story().add(proposal('big'), ...story().seal().events);
    expect(tab.state).toMatchObject({ cycle: { phase: 'training' }, proposals: [proposal('big')] });
  });

  it('starts a lineage as a base, and the old one comes back with its model', () => {
    const tab = story().release().canary();
    const rebase = (base_revision: string, at: number) =>
      tab.command({
        type: 'start_lineage',
        base: { base_model: 'm', base_revision, at, reason: 'r' },
      }).state;
    expect(rebase('new', 500)).toMatchObject({ lineage: [], sealedUntil: 500 });
    expect(trialOf(tab.state)).toBeNull();
    expect(liveOf(rebase('r', 900))).toBe('tab-0001');
  });
});

describe('whatever happens, in any order', () => {
  const acts: ((tab: ReleaseStory) => unknown)[] = [
    (tab) => tab.seal(),
    (tab) => tab.publish(),
    (tab) => tab.judge('probe').judge('gate'),
    (tab) => tab.judge('canary'),
    (tab) => tab.judge('canary'),
    (tab) => tab.release(),
    (tab) => tab.canary(),
    (tab) => tab.judge('gate', 'fail'),
    (tab) => tab.judge('canary', 'unknown'),
    (tab) => tab.judge('canary', 'fail'),
    (tab) => tab.judge('monitors', 'fail'),
    (tab) => tab.request('promote', trialOf(tab.state)?.candidate.checkpoint),
    (tab) => tab.request('rollback', tab.state.lineage[0]?.checkpoint),
    (tab) => tab.request('pause'),
    (tab) => tab.request('resume'),
    (tab) => tab.add(outage),
    (tab) => tab.add(proposal(`model-${tab.events.length}`)),
    (tab) => (tab.now += 13 * HOUR),
  ];
  const stories = fc
    .array(fc.nat(acts.length - 1), { minLength: 10, maxLength: 25 })
    .map((picks) => {
      const tab = story();
      for (const pick of picks) {
        acts[pick]!(tab);
        tab.control();
      }
      return tab;
    });

  it('only what has passed the gate and the probe serves, and nothing serves again once it is out', () => {
    const property = fc.property(stories, ({ events }) => {
      const [passes, out] = [new Set<string>(), new Set<string>()];
      let state = story().state;
      for (const event of events) {
        state = evolve(state, event);
        if (event.type === 'checkpoint_evaluated' && event.verdict === 'pass') {
          passes.add(`${event.checkpoint} ${event.check}`);
        }
        if (event.type === 'checkpoint_rejected') out.add(event.checkpoint);
        if (event.type === 'checkpoint_rolled_back') {
          for (const name of [event.checkpoint, ...event.dropped]) out.add(name);
        }
        const serving = splitOf(state, () => null).arms.map(({ checkpoint }) => checkpoint);
        const isTrusted = (name: string) =>
          name === 'base' ||
          (passes.has(`${name} gate`) && passes.has(`${name} probe`) && !out.has(name));
        expect(serving.filter((name) => !isTrusted(name))).toEqual([]);
      }
      expect([state.alarm, state.requests]).toEqual([null, []]);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

import { describe, expect, it } from '@jest/globals';
import { addUnit } from '../../load-tests/canary/arms.js';
import { ReleaseStory } from '../../test/release-events.js';
import { prunable } from '../artifacts/pruning.js';
import { emptyArm } from '../canary/evidence.js';
import { judgeCanary, judgeLive } from '../canary/judge.js';
import { loadConfig } from '../config/load.js';
import { checkPolicy, parseEvent } from '../events/input.js';
import type { KnownModel } from '../model/identity.js';
import type { Turn } from '../proxy/conversations.js';
import { Router } from '../proxy/router.js';
import { findConflict } from '../publishing/conflicts.js';
import type { ModelProposed } from '../records/types.js';
import { splitOf } from '../release/assignment.js';
import { BatchIndex } from '../release/batch-index.js';
import { evolve, follow } from '../release/evolve.js';
import { canaryOf, initialRelease, liveOf, type ReleaseEvent } from '../release/release.js';
import { whyNotPromote } from '../release/requests.js';
import { servingOf } from '../serving/routable.js';
import { scopePolicyName } from './names.js';
import { Policies, scopePolicyOf } from './policies.js';

const SETTINGS = { scope_adapters: {}, canary: { ramp: [0.5] } };
const policiesOf = (tab: object) => loadConfig({ flags: { policies: { tab } } }).policies;
const WEB = scopePolicyName('tab', 'acme/web');

/** A scope's events, on one log with its parent's. */
class ScopeStory extends ReleaseStory {
  readonly parent = new ReleaseStory(SETTINGS);
  private readonly log: ReleaseEvent[] = [];

  constructor() {
    super(SETTINGS, WEB);
    this.settings = { ...scopePolicyOf(policiesOf(SETTINGS).get('tab')!, WEB), mode: 'release' };
    const add = this.parent.add.bind(this.parent);
    this.parent.add = (...events) => (this.log.push(...events), add(...events));
    this.parent.release();
    this.add({ type: 'scope_founded', policy: WEB, at: 0, reason: 'r' });
  }

  override add(...events: ReleaseEvent[]) {
    this.log.push(...events);
    return super.add(...events);
  }

  override get state() {
    let [own, parent] = [initialRelease(WEB), initialRelease('tab')];
    for (const event of this.log) {
      if (event.policy === WEB) own = evolve(own, event);
      else parent = evolve(parent, event);
      if (own.foundedAt !== null) own = follow(own, parent);
    }
    return own;
  }

  /** What a gateway routes by, before the controller has done anything. */
  serving(model: KnownModel | null = null) {
    const of = (name: string) => (name === WEB ? this : this.parent).state;
    return servingOf({ of }, WEB, model);
  }

  arms(model?: KnownModel) {
    const { arms } = splitOf(this.serving(model), () => null);
    return arms.map(({ arm, checkpoint }) => `${arm} ${checkpoint.replace(WEB, 'own')}`);
  }
}

describe("a scope's policy", () => {
  it('is named by a hash, which is safe in a path and tells like scopes apart', () => {
    // The test vector of FIPS 180 for "abc".
    expect(scopePolicyName('tab', 'abc')).toBe('tab@ba7816bf8f01cfea4141');
    const names = ['acme/web', 'Acme/Web', 'acme-web', '..', 'équipe', '团队', 'tab@x'].map(
      (scope) => scopePolicyName('tab', scope),
    );
    expect(new Set(names.filter((name) => /^tab@[0-9a-f]{20}$/.test(name))).size).toBe(7);
  });

  it('exists once founded and while the setting is on, and only its scope leads to it', () => {
    const founded = { scopesOf: (parent: string) => new Set(parent === 'tab' ? [WEB] : []) };
    const on = new Policies(policiesOf({ scope_adapters: {}, canary: { ramp: [] } }), founded);
    const tab = on.get('tab')!;
    const scopes = ['acme/web', 'Acme/Web', WEB, '', null];
    expect(scopes.map((scope) => on.serving(tab, scope).name)).toEqual([
      WEB,
      'tab',
      'tab',
      'tab',
      'tab',
    ]);
    expect(on.get(WEB)).toMatchObject({
      reward: tab.reward,
      canary: { ramp: [0.5], unit: 'conversation', holdback: 0.2 },
    });
    const off = new Policies(policiesOf({}), founded);
    expect(off.serving(off.get('tab')!, 'acme/web').name).toBe('tab');
    expect([off.get(WEB), [...off.all().keys()]]).toEqual([undefined, ['default', 'tab']]);
  });

  it("takes no other scope's inference", () => {
    const check =
      (scope?: string, policy = WEB) =>
      () => {
        const event = { type: 'inference', id: 'i', conversation_id: 'c', checkpoint: 'base' };
        checkPolicy(parseEvent({ ...event, policy, scope }), policiesOf({}));
      };
    expect(check('acme/web')).not.toThrow();
    expect(check('acme/api')).toThrow(/^scope: must be the one that/);
    expect(check()).toThrow(/^scope: must be the one that/);
    expect(check('acme/web', scopePolicyName('none', 'acme/web'))).toThrow('is not configured');
    expect(check('acme/web', 'tab@v2')).toThrow('is not configured');
  });
});

describe("a scope's release", () => {
  it('serves the shared checkpoint, trains from it, and keeps a share on the current one', () => {
    const story = new ScopeStory();
    expect(story.arms()).toEqual(['live tab-0001']);
    story.release();
    expect(story.events[1]).toMatchObject({
      ...{ parent: 'tab-0001', parent_uri: 'u', checkpoints: ['tab-0001', 'base'] },
    });
    story.parent.release();
    expect(story.arms()).toEqual(['holdback tab-0002', 'live own-0001']);
    expect(story.request('rollback', `${WEB}-0001`).control()).toMatchObject([
      { type: 'checkpoint_rolled_back', restored: 'tab-0002' },
    ]);
  });

  it('keeps an open batch, and its parent artifact, through shared promotions', () => {
    const story = new ScopeStory().seal();
    story.parent.release().release();
    const index = new BatchIndex();
    for (const event of [...story.parent.events, ...story.events]) {
      if (event.type === 'checkpoint_published') index.add({ ...event, uri: event.checkpoint });
      else
        index.add(event.type === 'batch_sealed' ? { ...event, parent_uri: event.parent } : event);
    }
    const of = (name: string) => (name === WEB ? story : story.parent).state;
    const uris = prunable(index.all(), of, { retention: 1, rollback_depth: 0 }, 1000);
    expect(uris.filter((uri) => uri !== 'u')).toEqual(['tab-0002']);
    const batch = index.batch(WEB, `${WEB}-batch-0001`)!;
    expect(
      findConflict(story.state, { sealed: { ...batch.sealed, trainer: 'external' } }),
    ).toBeNull();
    expect(story.publish({ parent: 'tab-0001' }).state.cycle.phase).toBe('evaluating');
  });

  it('judges a stage again once the shared checkpoint has changed', () => {
    const story = new ScopeStory().canary().judge('canary');
    expect(story.step.type).toBe('promote');
    story.parent.release();
    expect(story.step.type).toBe('wait');
  });

  it.each([
    ['lineage', (story: ScopeStory) => story.release().release(), 'checkpoint_rolled_back'],
    ['canary', (story: ScopeStory) => story.canary(), 'checkpoint_rejected'],
    ['open batch', (story: ScopeStory) => story.seal(), 'training_failed'],
  ])('loses its %s with the shared checkpoint that it came from', (_, play, type) => {
    const story = play(new ScopeStory());
    story.parent.request('rollback', 'tab-0001').control();
    expect(story.arms().filter((arm) => !arm.endsWith(' base'))).toEqual([]);
    const reason = 'it starts from tab-0001, which was rolled back';
    expect(story.control()).toMatchObject([{ type, reason }]);
    expect(story.state).toMatchObject({
      lineage: [],
      failure: null,
      cycle: { phase: 'collecting' },
    });
  });

  it('outlasts the rollback of a later shared checkpoint', () => {
    const story = new ScopeStory().release();
    story.parent.release().request('rollback', 'tab-0002').control();
    expect([story.control(), story.arms()]).toEqual([[], ['holdback tab-0001', 'live own-0001']]);
  });

  it('is shelved with its base model, and comes back with it', () => {
    const story = new ScopeStory().release();
    const model = { name: 'm', revision: 'new' } as KnownModel;
    expect(story.arms(model)).toEqual(['holdback base', 'live base']);
    const rebase = (one: ReleaseStory, base_revision: string) =>
      one.command({
        type: 'start_lineage',
        base: { base_model: 'm', base_revision, at: 1, reason: 'r' },
      });
    for (const one of [story.parent, story]) rebase(one, 'new');
    expect(liveOf(story.state)).toBe('base');
    // The scope is first to return, while its origin is still on the parent's shelf.
    expect(rebase(story, 'r').control()).toEqual([]);
    rebase(story.parent, 'r');
    expect(story.arms()).toEqual(['holdback tab-0001', 'live own-0001']);
  });

  it("is held by its parent's pause or halt", () => {
    const story = new ScopeStory();
    story.parent.request('pause');
    expect(story.request('resume').step.type).toBe('wait');
    story.parent.request('resume');
    expect(story.step.type).toBe('collect');
    story.canary().judge('canary');
    story.parent.add({
      type: 'training_halted',
      policy: 'tab',
      checkpoint: null,
      reason: 'r',
      examples: [],
    });
    expect([story.step.type, whyNotPromote(story.state)]).toEqual([
      'wait',
      'tab is halted; resume it first',
    ]);
  });

  it('keeps an episode on the shared checkpoint that it began on, until that is rolled back', () => {
    const story = new ScopeStory().release();
    const router = new Router(() => story.serving());
    const policy = scopePolicyOf(policiesOf(SETTINGS).get('tab')!, WEB);
    const next = (checkpoint: string) =>
      router.route(policy, { conversation: 'c' } as Turn, null, { checkpoint, calls: 1 })
        .checkpoint;
    story.parent.release();
    expect([next('tab-0001'), next('tab-0002')]).toEqual(['tab-0001', 'tab-0002']);
    story.parent.request('rollback', 'tab-0002').control();
    expect(next('tab-0002')).not.toBe('tab-0002');
    const foreign = `${scopePolicyName('tab', 'acme/api')}-0001`;
    expect(next(foreign)).not.toBe(foreign);
  });

  it('falls back to the shared checkpoint, and then the base, if a server lacks its adapter', () => {
    const story = new ScopeStory().release();
    const router = new Router(() => story.serving());
    const policy = scopePolicyOf(policiesOf(SETTINGS).get('tab')!, WEB);
    const shared = router.fallbackOf(policy, { checkpoint: `${WEB}-0001`, arm: 'live' });
    expect([shared, router.fallbackOf(policy, shared)]).toEqual([
      { checkpoint: 'tab-0001' },
      { checkpoint: 'base' },
    ]);
  });
});

describe('the lead over the shared checkpoint', () => {
  /** Its units lie 0.2 above and below the mean in turn. */
  function arm(units: number, reward: number) {
    const evidence = { ...emptyArm(), units, episodes: units };
    for (let unit = 0; unit < units; unit++) {
      addUnit(evidence.sums.reward, 1, reward + (unit % 2 ? 0.2 : -0.2));
    }
    return evidence;
  }
  const lookAt = ({ state: release, settings }: ReleaseStory, size: number, rewards: number[]) => {
    const [holdback, live, canary] = rewards as [number, number, number?];
    const evidence = {
      holdback: arm(size, holdback),
      live: arm(canary === undefined ? 4 * size : 2 * size, live),
      canary: arm(canary === undefined ? 0 : 2 * size, canary ?? 0),
    };
    return { release, settings, evidence, until: 0, now: 0 };
  };
  const verdictOn = (story: ReleaseStory, ...rewards: number[]) =>
    judgeCanary(lookAt(story, 2000, rewards), canaryOf(story.state)!);

  it('must be sure for each promotion, where any other policy needs only do no harm', () => {
    const first = new ScopeStory().canary();
    expect(verdictOn(first, 0.3, 0.3, 0.305)).toMatchObject({
      verdict: null,
      reason: expect.stringMatching(/is not surely above that of the shared tab-0001$/),
    });
    expect(verdictOn(first, 0.3, 0.3, 0.35).verdict).toBe('pass');
    const plain = new ReleaseStory({ canary: { ramp: [0.5], holdback: 0.2 } }).canary();
    expect(verdictOn(plain, 0.3, 0.3, 0.305).verdict).toBe('pass');
    const second = new ScopeStory().release().canary();
    expect(verdictOn(second, 0.3, 0.35, 0.35).verdict).toBe('pass');
    expect(verdictOn(second, 0.35, 0.3, 0.35).verdict).toBeNull();
  });

  it("does not hold its length against a proposed model's, whose tokens are others", () => {
    const look = lookAt(new ScopeStory().release(), 200, [0.3, 0.5]);
    for (let unit = 0; unit < 200; unit++) {
      addUnit(look.evidence.live.sums.length, 1, Math.log(100));
      addUnit(look.evidence.holdback.sums.length, 1, Math.log(10));
    }
    expect(judgeLive(look)).toMatchObject({ verdict: 'fail', cause: { metric: 'length' } });
    const lineage = [{ type: 'model_proposed', checkpoint: 'big' } as ModelProposed];
    const release = { ...look.release, shared: { ...look.release.shared!, lineage } };
    expect(judgeLive({ ...look, release })).toBeNull();
  });

  it.each([
    [40, 0.29, false],
    [40, 0, true],
    [200, 0.31, false],
    [200, 0.29, true],
  ])('with %d units held back at 0.3 and its own at %d, is lost: %s', (size, own, isLost) => {
    const judgement = judgeLive(lookAt(new ScopeStory().release().release(), size, [0.3, own]));
    const fallback = { check: 'shared', verdict: 'fail', checkpoint: `${WEB}-0001` };
    expect(judgement).toEqual(isLost ? expect.objectContaining(fallback) : null);
  });
});

// The tests run in order, on one pipeline. Under `default`, 200 scopes have an adapter from the start.
// Under `tab`, scopes earn theirs, with the test as the trainer and as a product with its own router.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { pino } from 'pino';
import { Artifacts } from '../libs/artifacts/artifacts.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { writeAdapter, type Adapter } from '../libs/model/adapter.js';
import { identifyModel } from '../libs/model/identity.js';
import { openModel } from '../libs/model/model.js';
import { Decoder } from '../libs/model/sampling/decoder.js';
import { Scheduler } from '../libs/model/sampling/scheduler.js';
import type { Assignment } from '../libs/release/assignment.js';
import type { ReleaseEvent } from '../libs/release/release.js';
import { scopePolicyName } from '../libs/scopes/names.js';
import { Onpolicy } from '../libs/sdk/index.js';
import type { Router } from '../libs/sdk/router.js';
import { adapterName } from '../libs/serving/adapter-name.js';
import { startSampler, type Sampler } from '../services/sampler/sampler.js';
import { completion, inference } from './events.js';
import { eventually } from './eventually.js';
import { randomAdapter, randomTensor, TINY_CODE } from './model-fixtures.js';
import { adapterFiles, outsideTrainer, replyOf } from './outside-trainer.js';
import { ReleaseStory } from './release-events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { migratedFolder, scratchFolder } from './scratch.js';

const model = await openModel(TINY_CODE);
const SCOPES = [
  'acme/web',
  'Acme/Web',
  '..',
  '团队',
  ...Array.from({ length: 196 }, (_, at) => `team-${at}`),
];
const PROMPT = [5, 6, 7];
/** By policy. */
const adapters = new Map<string, Adapter>();
let pipeline: RunningPipeline;
let sampler: Sampler;

/** Leaves in a new data folder what the release of 201 adapters would have. */
async function seed(data: string): Promise<void> {
  const { revision: base_revision } = await identifyModel(TINY_CODE);
  const artifacts = new Artifacts(join(data, 'artifacts'));
  const events: ReleaseEvent[] = [];
  const common = randomAdapter(model, 'common', 0.05);
  const varied = Object.keys(common.matrices).at(-1)!;
  for (const policy of ['default', ...SCOPES.map((scope) => scopePolicyName('default', scope))]) {
    const own = randomTensor(common.matrices[varied]!.shape, policy, 2);
    const adapter = { ...common, matrices: { ...common.matrices, [varied]: own } };
    adapters.set(policy, adapter);
    const [artifact] = await artifacts.put(`${policy}/${policy}-0001`, (folder) =>
      mkdir(folder).then(() => writeAdapter(folder, adapter, model)),
    );
    // The controller would load it too, but only after a probe of 24 requests for each before it.
    const lora_name = adapterName({ checkpoint: `${policy}-0001`, ...artifact });
    const body = JSON.stringify({ lora_name, lora_path: join(data, 'artifacts', artifact.uri) });
    const headers = { 'content-type': 'application/json' };
    await (
      await fetch(`${sampler.url}/v1/load_lora_adapter`, { method: 'POST', body, headers })
    ).text();
    const story = new ReleaseStory({ canary: { ramp: [] } }, policy);
    story
      .seal()
      .publish({ ...artifact, base_revision })
      .judge('probe')
      .judge('gate')
      .control();
    const isShared = policy === 'default';
    if (!isShared) events.push({ type: 'scope_founded', policy, at: 0, reason: 'seeded' });
    for (const event of story.events) {
      const parent = 'parent' in event && !isShared && { parent: 'default-0001' };
      events.push({ ...event, ...parent, ...('base_revision' in event && { base_revision }) });
    }
  }
  const log = await LmdbLog.open({ folder: join(data, 'log') });
  await log.append(events.map((event) => toMessage(event)));
  await log.close();
}

beforeAll(async () => {
  const data = scratchFolder();
  migratedFolder(join(data, 'warehouse'));
  sampler = await startSampler({ modelDir: TINY_CODE, port: 0, logger: pino({ level: 'silent' }) });
  await seed(data);
  const mode = 'release' as const;
  const tab = {
    ...{ trainer: 'external' as const, window: '1h', batch: { min_episodes: 100 } },
    canary: { ramp: [] },
    coverage: { hold: false },
    gate: { off_policy: { max_episodes: 0 } },
    scope_adapters: { min_episodes: 60, max_scopes: 2, max_training: 1 },
  };
  const policies = { default: { mode, scope_adapters: {} }, tab: { mode, ...tab } };
  pipeline = await runPipeline({ data, model: { source: TINY_CODE, url: sampler.url }, policies });
});
afterAll(() => pipeline.stop().finally(() => sampler.stop()));

const get = (path: string) => replyOf(fetch(pipeline.url + path));

describe('200 scopes', () => {
  async function ask(scope: string | null, name = 'default') {
    const body = {
      model: name,
      prompt: PROMPT,
      max_tokens: 1,
      temperature: 1,
      logprobs: 1,
      return_token_ids: true,
    };
    const headers = scope
      ? { 'x-onpolicy-scope': Buffer.from(scope).toString('latin1') }
      : undefined;
    const response = await pipeline.post('/v1/completions', body, headers);
    const { choices } = (await response.json()) as {
      choices?: [{ token_ids: [number]; logprobs: { token_logprobs: [number] } }];
    };
    return {
      status: response.status,
      checkpoint: response.headers.get('x-onpolicy-checkpoint'),
      token: choices?.[0].token_ids[0],
      logprob: choices?.[0].logprobs.token_logprobs[0],
    };
  }

  it("each get their own adapter's answer and no other's, and a new scope the shared one's", async () => {
    // What each adapter says, worked out in this process, with no server and no routing.
    const scheduler = new Scheduler(await Decoder.load(model));
    const expected = new Map<string, Float32Array>();
    for (const [policy, adapter] of adapters) {
      const next = (logits: Float32Array) => {
        const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
        expected.set(
          policy,
          logits.map((logit) => logit - total),
        );
        return undefined;
      };
      await scheduler.generate({ adapter, prompt: PROMPT, maxTokens: 1, next });
    }

    const callers = [...SCOPES, 'newcomers', null];
    const answers = await Promise.all(callers.map((scope) => ask(scope)));
    const owners = callers.map((scope) =>
      SCOPES.includes(scope!) ? scopePolicyName('default', scope!) : 'default',
    );
    expect(answers.map(({ checkpoint }) => checkpoint)).toEqual(
      owners.map((owner) => `${owner}-0001`),
    );
    const gaps = answers.map(({ token, logprob }, at) => {
      const gapOf = (policy: string) => Math.abs(expected.get(policy)![token!]! - logprob!);
      const fitting = [...expected.keys()].filter((policy) => gapOf(policy) < 1e-4);
      return { own: gapOf(owners[at]!), fitting: fitting.length };
    });
    expect(Math.max(...gaps.map(({ own }) => own))).toBeLessThan(1e-4);
    // One number can fit a second adapter by chance, but the adapters are plainly not alike.
    expect(Math.max(...gaps.map(({ fitting }) => fitting))).toBeLessThan(6);

    const recorded = await pipeline.query('SELECT DISTINCT scope, policy FROM inferences');
    expect(new Set(recorded)).toEqual(
      new Set(callers.map((scope, at) => ({ scope, policy: owners[at] }))),
    );
  });

  it("cannot name one another's policy or adapter, and none is listed or labels a metric", async () => {
    const policy = scopePolicyName('default', 'acme/web');
    const [, assigned] = await get('/v1/policies/default/assignment?user_id=u&scope=acme%2Fweb');
    expect(assigned).toMatchObject({ policy, checkpoint: `${policy}-0001` });
    for (const name of [policy, `${policy}-0001`, (assigned as Assignment).model!]) {
      for (const scope of ['Acme/Web', null]) expect((await ask(scope, name)).status).toBe(404);
    }
    expect((await get(`/v1/policies/${policy}/assignment?user_id=u`))[0]).toBe(404);
    expect((await get(`/v1/policies/default/checkpoints/${policy}-0001/files`))[0]).toBe(404);
    expect(JSON.stringify(await get('/v1/models'))).not.toContain('@');
    expect(await (await fetch(`${pipeline.url}/metrics`)).text()).not.toMatch(/@[0-9a-f]{20}/);
    const foreign = inference('foreign', { policy, scope: 'Acme/Web' });
    expect((await pipeline.client.send([foreign])).accepted).toBe(0);
  });

  it('are listed in one call, and all lose what came from a shared checkpoint that is rolled back', async () => {
    const { client } = pipeline;
    const { shared, scopes } = await client.scopeAdapters('default');
    expect([shared, scopes.filter(({ lineage }) => lineage.length === 1).length]).toEqual([
      'default-0001',
      200,
    ]);
    await client.operate('default', { action: 'rollback', reason: 'it leaks', wait: 60 });
    expect((await ask('team-195')).checkpoint).toBe('base');
    const listed = await client.scopeAdapters('default');
    expect(new Set(listed.scopes.map(({ live }) => live))).toEqual(new Set(['base']));
    const last = scopePolicyName('default', 'team-195');
    await eventually(async () => expect((await client.policy(last)).lineage).toEqual([]));
  });
});

describe('a scope that earns an adapter', () => {
  const [WEB, API] = [scopePolicyName('tab', 'web'), scopePolicyName('tab', 'api')];
  let sdk: Onpolicy;
  let router: Router;
  let sent = 0;
  const trainerOf = (policy: string) => outsideTrainer(pipeline.url, policy);

  beforeAll(async () => {
    sdk = new Onpolicy({ url: pipeline.url });
    router = await sdk.router('tab');
  });
  afterAll(() => sdk.close());

  /** One user's episodes, in the scopes given, who accepts what `liked` says. */
  async function work(counts: Record<string, number>, liked?: string) {
    const events = Object.entries(counts).flatMap(([scope, length]) =>
      Array.from({ length }, () => {
        const conversation_id = `episode-${sent++}`;
        const { policy, checkpoint, arm, rollout_id } = router.assign({ conversation_id, scope });
        const fields = { policy, checkpoint, arm, rollout_id, scope, user_id: 'ada' };
        return completion(conversation_id, checkpoint === liked ? 'accepted' : 'rejected', fields);
      }).flat(),
    );
    expect(await pipeline.client.send(events)).toMatchObject({ rejected: [] });
  }

  async function train(policy: string, nth = 1) {
    const trainer = trainerOf(policy);
    const batch = await trainer.event('batch_sealed', nth);
    const files = await adapterFiles(batch.batch_id);
    expect(await trainer.answer(await trainer.prepare(batch, files))).toMatchObject([200, {}]);
    return batch;
  }

  const untilRouted = (policy: string, ...checkpoints: string[]) =>
    eventually(() => {
      const split = router.split.scopes?.[policy] ?? router.split;
      expect([split.policy, ...split.arms.map((arm) => arm.checkpoint)]).toEqual([
        policy,
        ...checkpoints,
      ]);
    });

  it('is founded at min_episodes, the busiest first, up to max_scopes', async () => {
    await work({ web: 50, api: 50 });
    await train('tab');
    await untilRouted('tab', 'tab-0001');
    expect(router.split.scopes).toEqual({});
    await pipeline.client.operate('tab', { action: 'pause', reason: 'until all three are ready' });
    await work({ web: 12, api: 11, docs: 60 });
    await pipeline.client.settle();
    await pipeline.client.operate('tab', { action: 'resume', reason: 'they are' });
    await untilRouted(API, 'tab-0001');
    expect(Object.keys(router.split.scopes!)).toEqual([WEB, API]);
  });

  it('trains on its own episodes from the shared adapter, and waits for a place to do so', async () => {
    await work({ web: 100 });
    await trainerOf(WEB).event('batch_sealed');
    await work({ api: 101 });
    await pipeline.client.settle();
    expect(await get(`/v1/policies/${WEB}/checkpoints/tab-0001/files`)).toMatchObject([200, {}]);
    expect(await train(WEB)).toMatchObject({ parent: 'tab-0001', episodes: 100 });
    expect(await trainerOf(API).event('batch_sealed')).toMatchObject({ episodes: 101 });
    const order = await pipeline.query(
      "SELECT type FROM checkpoint_events WHERE policy LIKE 'tab@%' AND batch_id IS NOT NULL ORDER BY position",
    );
    expect(order.map(({ type }) => type)).toEqual([
      'batch_sealed',
      'checkpoint_published',
      'batch_sealed',
    ]);
  });

  it('is promoted on a lead, even with one user, and its gain is given', async () => {
    const own = `${WEB}-0001`;
    await untilRouted(WEB, 'tab-0001', own, 'tab-0001');
    await work({ web: 150 }, own);
    await untilRouted(WEB, 'tab-0001', own);
    await work({ web: 200 }, own);
    await eventually(async () => {
      await pipeline.client.settle();
      const [web, api] = (await pipeline.client.scopeAdapters('tab')).scopes;
      expect(web).toMatchObject({ scope: 'web', live: own, episodes: 450 });
      expect(web!.gain).toMatchObject({ value: 0.75, control: -0.25, change: 1 });
      expect(web!.gain!.units + web!.gain!.control_units).toBe(200);
      expect(web!.gain).toEqual((await pipeline.client.report(WEB)).holdback!.comparisons[0]);
      expect(api).toMatchObject({ scope: 'api', live: 'tab-0001', gain: null });
    });
  });

  it('falls back once a new shared checkpoint does better', async () => {
    await work({ docs: 100 });
    await train('tab', 2);
    await untilRouted(WEB, 'tab-0002', `${WEB}-0001`);
    await work({ web: 200 }, 'tab-0002');
    expect(await trainerOf(WEB).event('checkpoint_rolled_back')).toMatchObject({
      restored: 'tab-0002',
      reason: expect.stringContaining('is no longer ahead of the shared tab-0002: reward -1'),
    });
    await untilRouted(WEB, 'tab-0002', 'tab-0002');
  });

  it('has a period excluded with its parent', async () => {
    const period = { since: 0, until: Date.now(), reason: 'an outage' };
    const { checkpoints } = await pipeline.client.exclude('tab', period);
    expect(checkpoints.map(({ checkpoint }) => checkpoint)).toContain(`${WEB}-0001`);
    const rows = await pipeline.query('SELECT policy FROM excluded_periods ORDER BY position');
    expect(rows.map(({ policy }) => policy)).toEqual(['tab', WEB, API]);
  });
});

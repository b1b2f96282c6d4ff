import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import type { Split } from '../libs/release/assignment.js';
import { onpolicy } from './cli.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { adapterFiles, outsideTrainer, replyOf } from './outside-trainer.js';
import { adaptersOn, forget, startFront, startReplica, type Front } from './replicas.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { standIn } from './stand-in-server.js';

const tab = {
  ...{ mode: 'release' as const, trainer: 'external' as const, window: '1h' },
  ...{ batch: { min_episodes: 2 }, canary: { ramp: [] } },
};

let pipeline: RunningPipeline;
let samplers: Awaited<ReturnType<typeof startReplica>>[];
let [one, other, balancer] = [] as unknown as [Front, Front, Front];
let batches = 0;

const trainer = (policy = 'tab') => outsideTrainer(pipeline.url, policy);
const statusOf = async (policy: string) =>
  (await pipeline.client.status()).policies.find(({ name }) => name === policy)!;
const metrics = async () => (await fetch(`${pipeline.url}/metrics`)).text();
const checkpointsOn = async ({ url }: Front) =>
  (await adaptersOn(url)).map((name) => name.split('.')[0]).sort();

/** Those of `tab` are greedy, so that they fill no batch. */
async function ask(model = 'tab', user = 'ada') {
  const request = {
    model,
    user,
    prompt: 'def',
    max_tokens: 1,
    temperature: Number(model !== 'tab'),
  };
  const { status, headers } = await pipeline.post('/v1/completions', request);
  const episode_id = headers.get('x-onpolicy-episode')!;
  const close = { id: 'close', conversation_id: episode_id, episode_id };
  await pipeline.client.send([{ type: 'close', ...close }]);
  return `${status} ${headers.get('x-onpolicy-checkpoint')}`;
}

/** The distinct answers that four users got while `act` ran, and just before and after. */
async function answersDuring(act: () => Promise<unknown>) {
  const answers = new Set([await ask()]);
  let isOver = false;
  const users = [1, 2, 3, 4].map(async () => {
    while (!isOver) answers.add(await ask());
  });
  await act().finally(() => (isOver = true));
  await Promise.all(users);
  return [...answers.add(await ask())];
}

const work = (round: string, checkpoint: string) =>
  pipeline.client.send(
    ['a', 'b'].flatMap((id) => completion(`${round}-${id}`, 'accepted', { checkpoint })),
  );

async function train() {
  await work(`${++batches}`, (await statusOf('tab')).live);
  const batch = await trainer().event('batch_sealed', batches);
  await trainer().answer(await trainer().prepare(batch, await adapterFiles(`${batches}`)));
}

afterAll(async () => {
  await pipeline.stop();
  for (const front of [one, other, balancer]) front.stop();
  await Promise.all(samplers.map((sampler) => sampler.stop()));
});

describe('a pipeline with two replicas behind a balancer', () => {
  beforeAll(async () => {
    samplers = await Promise.all([startReplica(TINY_CODE), startReplica(TINY_CODE)]);
    [one, other] = [await startFront(samplers[0]!.url), await startFront(samplers[1]!.url)];
    balancer = await startFront(one.url, other.url);
    const servers = { url: balancer.url, replicas: [one.url, other.url], api_key: 'the-main-key' };
    pipeline = await runPipeline({
      model: { source: TINY_CODE, ...servers, unload_after: '1s' },
      artifacts: { retention: '1ms' },
      policies: { tab, default: { mode: 'release', canary: { ramp: [0.5], holdback: 0 } } },
    });
  });

  it('rejects a candidate that one of them ignores', async () => {
    other.onRequest = (body) => (body.model = 'tiny-code');
    await train();
    const { reason } = await trainer().event('checkpoint_rejected');
    expect(reason).toMatch(new RegExp(`${other.url} cannot serve tab-0001: .* ignores it`));
    expect(await ask()).toBe('200 base');
    other.onRequest = undefined;
  });

  it('gives a replica back what it forgot, and fails no request meanwhile', async () => {
    await train();
    await trainer().event('checkpoint_promoted');
    const split = (await (await fetch(`${trainer().route}/split`)).json()) as Split;
    const { model } = split.arms[0]!;
    expect(model).toMatch(/^tab-0002\.[0-9a-f]{16}$/);
    await forget(other.url);
    const reloaded = () =>
      eventually(async () => expect(await adaptersOn(other.url)).toContain(model));
    expect(await answersDuring(reloaded)).toEqual(['200 tab-0002']);
  });

  it("tells SGLang's refusal of an adapter that it lacks from that of a bad request", async () => {
    const [model] = (await adaptersOn(one.url)).filter((name) => name.startsWith('tab-0002'));
    balancer.refuse = (path) => path.endsWith('completions') && 400;
    try {
      balancer.refusal = `Got LoRA adapter that has never been loaded: ${model}`;
      expect(await ask()).toBe('200 tab-0002');
      balancer.refusal = `the prompt is too long for ${model}`;
      expect(await ask()).toMatch(/^400 /);
    } finally {
      balancer.refuse = undefined;
    }
  });

  it('rolls back with no failed request while one of them hangs', async () => {
    await train();
    await trainer().event('checkpoint_promoted', 2);
    balancer.servers = [one.url];
    other.state = 'hung';
    const rollBack = () =>
      pipeline.client.operate('tab', { action: 'rollback', reason: 'r', wait: 60 });
    expect(await answersDuring(rollBack)).toEqual(['200 tab-0003', '200 tab-0002']);
    await eventually(async () => expect(await checkpointsOn(one)).toEqual(['tab-0002']));
  });

  it('keeps its routes, and tends its replicas, while the log cannot be read', async () => {
    const read = jest.spyOn(LmdbLog.prototype, 'read').mockRejectedValue(new Error('no leader'));
    try {
      await eventually(async () => expect(await metrics()).toMatch(/task="routing"\} [1-9]/));
      await forget(one.url);
      await eventually(async () => expect(await ask()).toBe('200 tab-0002'));
    } finally {
      read.mockRestore();
    }
  });

  it('reports a replica for as long as it is out', async () => {
    const shows = (ready: number) =>
      eventually(async () =>
        expect(await metrics()).toContain(`replica_ready{replica="${other.url}"} ${ready}`),
      );
    other.state = 'down';
    other.disconnect();
    await shows(0);
    const findings = await pipeline.client.doctor();
    expect(findings.filter(({ subject }) => subject.startsWith('model replica'))).toMatchObject([
      { level: 'ok' },
      { level: 'error', subject: `model replica ${other.url}` },
    ]);
    other.state = 'up';
    await shows(1);
  });

  it('prunes what was rejected, and says so, but not what is live', async () => {
    const get = (path: string) => replyOf(fetch(`${trainer().route}/${path}`));
    for (const path of ['checkpoints/tab-0001/files', 'batches/tab-batch-0001']) {
      await eventually(async () => {
        expect((await fetch(`${trainer().route}/${path}`)).status).toBe(410);
        expect(await get(path)).toEqual([410, expect.stringContaining('artifacts.retention')]);
      });
    }
    expect((await get('checkpoints/tab-0002/files'))[0]).toBe(200);
  });

  it('takes a model that is deployed elsewhere through its canary', async () => {
    const { url, requests } = await standIn('sglang', () => {
      const tokens = { token_ids: [99_999], prompt_token_ids: [1] };
      const logprobs = { token_logprobs: [-1] };
      return { choices: [{ text: 'x', finish_reason: 'length', logprobs, ...tokens }] };
    });
    const propose = (checkpoint: string, address = url) =>
      replyOf(
        pipeline.post('/v1/policies/default/proposals', { checkpoint, url: address, reason: 'r' }),
      );
    for (const name of ['Base', 'default-0007', 'tab-12345']) {
      expect(await propose(name)).toEqual([400, expect.stringContaining('is kept for')]);
    }
    for (const address of [`${url}?key=k`, url.replace('//', '//me:k@')]) {
      expect(await propose('big', address)).toEqual([400, expect.stringContaining('model.keys')]);
    }
    await propose('itself', pipeline.url);
    const { reason } = await trainer('default').event('checkpoint_rejected');
    expect(reason).toContain('is an onpolicy gateway');

    const args = ['big', url, '--policy', 'default', '--url', pipeline.url];
    expect(await onpolicy('propose', ...args)).toMatchObject({ code: 0, stderr: '' });
    expect((await propose('big'))[0]).toBe(200);
    expect((await propose('big', one.url))[0]).toBe(409);

    await trainer('default').event('canary_started');
    const split = (await (await fetch(`${trainer('default').route}/split`)).json()) as Split;
    expect(split.arms.map((arm) => [arm.checkpoint, arm.model, arm.url])).toEqual([
      ['big', 'coder', url],
      ['base', 'tiny-code', undefined],
    ]);
    const answers = await Promise.all([...'abcdefgh'].map((user) => ask('default', user)));
    expect(new Set(answers)).toEqual(new Set(['200 base', '200 big']));
    expect(requests.at(-1)!.body).toMatchObject({ model: 'coder', return_token_ids: true });
    expect(requests.filter(({ authorization }) => authorization)).toEqual([]);
    expect(
      await pipeline.query(
        "SELECT DISTINCT excluded_reason FROM episodes WHERE checkpoint = 'big'",
      ),
    ).toEqual([{ excluded_reason: 'other_model' }]);

    await pipeline.client.operate('default', { action: 'promote', reason: 'r', wait: 60 });
    await trainer('default').event('lineage_started');
    expect(await statusOf('default')).toMatchObject({ live: 'big', live_url: url });
  });

  it('starts new lineages on another base model, and takes up the old with the old', async () => {
    const source = scratchFolder();
    cpSync(TINY_CODE, source, { recursive: true });
    appendFileSync(join(source, 'config.json'), ' ');
    const restart = async (model: string) => {
      await pipeline.stop();
      const policies = { tab, idle: tab };
      pipeline = await runPipeline({ data: pipeline.data, model: { source: model }, policies });
    };
    await restart(source);
    expect([await ask(), await ask('default')]).toEqual(['200 base', '200 base']);
    for (const policy of ['default', 'tab']) {
      const nth = policy === 'default' ? 2 : 1;
      await trainer(policy).event('lineage_started', nth);
      expect(await statusOf(policy)).toMatchObject({ live: 'base', live_url: null });
    }
    // It has had no batch, so no event had named its base.
    await trainer('idle').event('lineage_started');

    const { at } = await trainer().event('lineage_started');
    await work('new', 'base');
    await eventually(async () => {
      const sealed = (await trainer().events()).findLast(({ type }) => type === 'batch_sealed');
      expect(sealed).toMatchObject({ parent: 'base', arrived_from: at });
    });

    await restart(TINY_CODE);
    expect(await ask()).toBe('200 tab-0002');
  });
});

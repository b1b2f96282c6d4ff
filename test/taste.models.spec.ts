import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { audit } from '../libs/audit/audit.js';
import { writeBatch } from '../libs/batches/parquet.js';
import { scoringSettings, type ConfigInput } from '../libs/config/config.js';
import { loadConfig } from '../libs/config/load.js';
import { parseEvent, type EventInput } from '../libs/events/input.js';
import { parseDefinition } from '../libs/history/requests.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { seededRandom } from '../libs/model/random.js';
import { decode } from '../libs/records/codec.js';
import type { Inference, ObservedInference } from '../libs/records/types.js';
import { observe } from '../libs/scoring/observe.js';
import { scopePolicyName } from '../libs/scopes/names.js';
import { readFeedback } from '../libs/taste/feedback.js';
import { fitJob } from '../libs/taste/job.js';
import { Learner } from '../libs/taste/learner.js';
import { Tastes } from '../libs/taste/scoring.js';
import { tasteSettings } from '../libs/taste/settings.js';
import { BorrowedWarehouse } from '../libs/warehouse/borrowed.js';
import { EmbeddedWarehouse } from '../libs/warehouse/embedded.js';
import { rebuild } from '../libs/warehouse/rebuild.js';
import { AbsentWarehouse } from '../libs/warehouse/server.js';
import { onpolicy } from './cli.js';
import { completion, inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { quoting } from './raters.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const reward = { preset: 'tab', minimum: -0.5, terms: { taste: 0.2 } } as const;
const flags: ConfigInput = {
  policies: { tab: { reward, taste: { every: '1s', min_new_labels: 80 } } },
};
const { signal: never } = new AbortController();
const [SINGLE, DOUBLE] = ["x = f('y')", 'x = f("y")'];

/** `acme` accepts single quotes, and `zeta` double ones. */
function usage(scope: string, count: number, from = 0): EventInput[] {
  const random = seededRandom(scope, from);
  return Array.from({ length: count }, (_, at) => {
    const single = at % 2 === 0;
    return completion(
      `${scope}-${from + at}`,
      single === (scope === 'acme') ? 'accepted' : 'rejected',
      {
        ...{ scope, user_id: `${scope}-user-${at % 3}` },
        ...{ prompt_text: `# of ${scope}\n`, completion_text: quoting(single, random) },
      },
    );
  }).flat();
}

describe('settings', () => {
  it('are off until configured, and on with the term', () => {
    const tasteOf = (tab: object) =>
      loadConfig({ flags: { policies: { tab } } }).policies.get('tab')!.taste;
    expect([tasteOf({}), tasteOf({ reward })]).toEqual([undefined, tasteSettings.parse({})]);
    expect(() => tasteOf({ taste: { max_user_share: 2 } })).toThrow('taste.max_user_share');
  });

  it('are saved for a stopped pipeline', () => {
    const config = loadConfig({ flags });
    expect(loadConfig({ flags: scoringSettings(config) }).policies).toEqual(config.policies);
  });

  it.each([
    ['tab', 0.5, []],
    ['agent', 0.15, []],
    ['tab', 1, ['pleases the reward model']],
    ['tab', -0.1, ['Change its sign']],
    ['agent', 0.3, ['taste favours it by 0.15']],
  ])('are audited: %s with taste at %d', (preset, taste, failures) => {
    expect(audit('p', parseDefinition({ preset, terms: { taste } }, 'it')).failures).toEqual(
      failures.map((text) => expect.stringContaining(text)),
    );
  });
});

it('the audit warns where the minimum lets taste only add', () => {
  const warnings = (given: object) => audit('p', parseDefinition(given, 'it')).warnings;
  expect(warnings(reward)).toEqual([]);
  expect(warnings({ ...reward, minimum: -0.25 })).toEqual([
    expect.stringContaining('lower the minimum'),
  ]);
});

describe('a pipeline that learns a taste', () => {
  let pipeline: RunningPipeline;
  let stores: { log: LmdbLog; warehouse: EmbeddedWarehouse };
  const versionNow = async () => (await pipeline.client.taste())[0]!.version;
  /** It watches the log, which costs no query. */
  const fitted = async (generation: number) => {
    const last = expect.objectContaining({ scope: '', generation });
    await eventually(async () => {
      const entries = await stores.log.read('placements', 0, 0);
      expect(entries.map(({ value }) => decode('placements', value))).toContainEqual(last);
    });
    await pipeline.client.settle();
  };
  const tastesOf = async (like: string) =>
    (await pipeline.query(
      `SELECT episode_id, reward, if(mapContains(measures, 'taste'), measures['taste'], NULL) AS taste
       FROM episodes WHERE episode_id LIKE '${like}' ORDER BY episode_id`,
    )) as { episode_id: string; reward: number; taste: number | null }[];

  beforeAll(async () => {
    const open = jest.spyOn(LmdbLog, 'open');
    const client = jest.spyOn(EmbeddedWarehouse.prototype, 'client');
    pipeline = await runPipeline({ ...flags, log: { partitions: 1 } });
    const log = await (open.mock.results[0]!.value as Promise<LmdbLog>);
    stores = { log, warehouse: client.mock.contexts[0] as EmbeddedWarehouse };
    jest.restoreAllMocks();
  });
  afterAll(() => pipeline.stop());

  it('has no model at first', async () => {
    expect(await pipeline.client.taste()).toEqual([
      { policy: 'tab', in_reward: true, version: null, fitted_at: null, total: null, scopes: [] },
    ]);
    expect(await pipeline.client.tastePairs()).toEqual([]);
    await expect(pipeline.client.taste({ policy: 'tba' })).rejects.toThrow('is not a policy');
    await expect(pipeline.client.tastePairs({ limit: 99 })).rejects.toThrow('limit');
  });

  it('fits one for each scope, from nothing private or synthetic', async () => {
    const mute = { scope: 'mute', completion_text: SINGLE };
    const [served, verdict, close] = completion('half-private', 'accepted', mute);
    await pipeline.client.send([
      ...completion('private', 'accepted', { ...mute, private: true }),
      ...[served!, { ...verdict!, private: true }, close!],
      ...completion('synthetic', 'accepted', { ...mute, source: 'synthetic' }),
      ...completion('of-default', 'accepted', { ...mute, policy: 'default' }),
      ...usage('acme', 40),
      ...usage('zeta', 40),
    ]);
    await fitted(1);
    const learned = { labels: 40, raters: 3, held_out: 8, auc: 1 };
    expect(await pipeline.client.taste()).toMatchObject([
      { total: { labels: 80 }, scopes: ['acme', 'zeta'].map((scope) => ({ scope, ...learned })) },
    ]);
    expect(await pipeline.client.taste({ scope: 'zeta' })).toMatchObject([
      { total: null, scopes: [{ scope: 'zeta' }] },
    ]);
    expect(await tastesOf('acme-0')).toMatchObject([{ reward: 0.75, taste: null }]);
  });

  it("pays later episodes by their own scope's taste", async () => {
    let probes = 0;
    await eventually(async () => {
      const id = `probe-${probes++}`;
      await pipeline.client.send(completion(id, 'not_shown', { completion_text: SINGLE }));
      expect((await tastesOf(id))[0]!.taste).not.toBeNull();
    });
    const long = Array.from({ length: 300 }, (_, at) => at);
    const cases = [
      { scope: 'acme', completion_text: SINGLE },
      { scope: 'acme', completion_text: DOUBLE },
      { scope: 'zeta', completion_text: SINGLE },
      { scope: 'acme', completion_text: '' },
      { scope: 'acme', completion_text: SINGLE, private: true },
      { scope: 'acme', completion_text: SINGLE, policy: scopePolicyName('tab', 'acme') },
      { scope: 'new', completion_tokens: long, logprobs: long.map(() => -1) },
      { scope: 'acme', completion_text: `${'😀 a'.repeat(300)}`, prompt_text: '😀('.repeat(150) },
    ];
    await pipeline.client.send(
      cases.flatMap((fields, at) => completion(`later-${at}`, 'not_shown', fields)),
    );
    const later = await tastesOf('later-%');
    expect(later.slice(0, 6).map(({ taste }) => taste && Math.sign(taste))).toEqual([
      1,
      -1,
      -1,
      null,
      null,
      1,
    ]);
    expect(later.map(({ reward }) => reward)).toEqual(
      later.map(({ taste }) => expect.closeTo(0.2 * (taste ?? 0), 9)),
    );
    expect(
      await pipeline.query(
        "SELECT DISTINCT scorer_version FROM signals WHERE name = 'onpolicy.taste'",
      ),
    ).toEqual([{ scorer_version: await versionNow() }]);
  });

  it('relabels history, and gives again the scores that the scorer gave', async () => {
    const [whatIf] = await pipeline.client.rescore({ policy: 'tab', limit: 1000 });
    expect(whatIf).toMatchObject({ taste_version: await versionNow(), applied: false });
    const changed = whatIf!.changes.map(({ episode_id }) => episode_id);
    expect(changed.filter((id) => /^(acme|zeta)-/.test(id))).toHaveLength(80);
    expect(changed.filter((id) => /^(later|private)/.test(id))).toEqual([]);

    await pipeline.client.rescore({ policy: 'tab', apply: true });
    expect((await tastesOf('acme-0'))[0]!.reward).toBeGreaterThan(0.75);
    expect(await pipeline.client.rescore({ policy: 'tab', episodes: 500 })).toMatchObject([
      { revisions: 0 },
    ]);
  });

  it("lists one scope's pairs, and learns from the answer", async () => {
    const pairs = await pipeline.client.tastePairs({ scope: 'acme', user_id: 'judge' });
    expect(pairs).toHaveLength(10);
    expect(JSON.stringify(pairs)).not.toContain('zeta');
    const { a, b } = pairs[0]!;
    expect(a).toMatchObject({ prompt: '# of acme\n', completion: expect.stringContaining(' = ') });

    const { stdout } = await onpolicy(
      'taste',
      'prefer',
      b.episode_id,
      a.episode_id,
      '--user',
      'judge',
      '--json',
      '--url',
      pipeline.url,
    );
    expect(JSON.parse(stdout)).toEqual({ event: { ...b.event, id: expect.any(String) } });
    await pipeline.client.settle();
    const left = await pipeline.client.tastePairs({ scope: 'acme' });
    expect(left.map((pair) => [pair.a.episode_id, pair.b.episode_id])).not.toContainEqual([
      a.episode_id,
      b.episode_id,
    ]);
    await fitted(2);
    expect(await pipeline.client.taste({ scope: 'acme' })).toMatchObject([
      { scopes: [{ labels: 41, pairs: 1, raters: 4 }] },
    ]);
  });

  it('has commands that show it, and that refuse a pair across scopes', async () => {
    const run = (...words: string[]) => onpolicy('taste', ...words, '--url', pipeline.url);
    expect((await run()).stdout).toMatch(/zeta +40 +0 +0 +3 +0 +8 +1\.000/);
    expect((await run('pairs', '--scope', 'zeta', '--limit', '1')).stdout).toMatch(
      /\| # of zeta[^]*> \w+ = /,
    );
    const explained = await onpolicy('explain', 'later-0', '--url', pipeline.url);
    expect(explained.stdout).toMatch(/^ *taste +0\.2 /m);
    expect(explained.stdout).not.toContain('has no term');
    expect(await run('prefer', 'acme-0', 'zeta-0')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('one scope'),
    });
  });

  it('reads rewrites and choices, and takes users in turn when it cannot read all', async () => {
    const check = (id: string, at: number, current: string) =>
      signal('edit_check', 'turn', {
        id,
        at,
        edit_id: 'turn-edit',
        before: 'a\n',
        after: `a\n${DOUBLE}\n`,
        current,
      });
    const rival = (id: string) =>
      inference(id, { group_id: 'g', user_id: 'bo', completion_text: id });
    await pipeline.client.send([
      inference('turn', { scope: 'acme', user_id: 'ana', completion_text: 'done' }),
      signal('edit', 'turn', { path: 'a.py' }),
      check('first', 1_700_000_000_000, 'a\nan interim line\n'),
      check('last', 1_700_000_001_000, 'a\nprint(1)\n'),
      signal('close', 'turn'),
      ...['one', 'two', 'three'].flatMap((id) => [rival(id), signal('close', id)]),
    ]);
    await pipeline.client.settle();
    const client = await stores.warehouse.client();
    const read = (max_episodes: number) =>
      readFeedback(
        client,
        { policy: 'default', since: 0 },
        { ...tasteSettings.parse({}), max_episodes },
      );
    const { episodes, rewrites } = await read(10);
    expect(episodes.map(({ episode_id }) => episode_id).sort()).toEqual([
      'of-default',
      'one',
      'three',
      'turn',
      'two',
    ]);
    expect(rewrites).toEqual([
      { conversation_id: 'turn', episode_id: 'turn', removed: DOUBLE, written: 'print(1)' },
    ]);
    expect(new Set((await read(3)).episodes.map(({ user_id }) => user_id)).size).toBe(3);
  });

  it('keeps two fits at most, fits only what is new, and then asks nothing', async () => {
    const settings = tasteSettings.parse({ min_new_labels: 2 });
    const fit = jest.fn(fitJob);
    const warehouse = new BorrowedWarehouse(() => stores.warehouse.locate());
    const write = stores.log.append.bind(stores.log);
    const learner = new Learner('tab', settings, { ...stores, warehouse, write }, fit);
    await pipeline.client.send(usage('acme', 2, 40));
    await pipeline.client.settle();
    expect(await learner.step(never)).toMatchObject({ generation: 3, labels: 83 });
    expect(await learner.step(never)).toBeNull();
    const asked = jest.spyOn(warehouse, 'client');
    expect(await learner.step(never)).toBeNull();
    expect([fit.mock.calls.length, asked.mock.calls.length]).toEqual([1, 0]);
    await warehouse.close();
    expect(
      await pipeline.query(
        'SELECT generation, count() AS parts FROM raw_taste_models FINAL GROUP BY 1 ORDER BY 1',
      ),
    ).toEqual([2, 3].map((generation) => ({ generation, parts: 3 })));
  });

  it('goes on scoring while the warehouse is down', async () => {
    const tastes = new Tastes(loadConfig({ flags }).policies);
    await tastes.refresh(stores.warehouse);
    await expect(tastes.refresh(new AbsentWarehouse())).rejects.toThrow('no warehouse');
    const scores = (policy: string) => {
      const event = parseEvent(
        inference('e', { policy, scope: 'acme', completion_text: SINGLE }),
      ) as Inference;
      return tastes.scoresOf(event, observe(event, 0, () => null) as ObservedInference);
    };
    expect(['tab', 'tab@acme', 'default'].map((policy) => scores(policy).length)).toEqual([
      1, 1, 0,
    ]);
  });

  it('gets its models back in a rebuild', async () => {
    const before = await pipeline.client.taste();
    await (await stores.warehouse.client()).command({ query: 'TRUNCATE TABLE raw_taste_models' });
    expect(await versionNow()).toBeNull();
    await rebuild(stores.log, stores.warehouse, () => undefined);
    expect(await pipeline.client.taste()).toEqual(before);
  });

  it("holds a user to their share of a batch's tokens", async () => {
    const turn = (id: string, user_id: string | null, dissatisfied: number) => [
      inference(id, { checkpoint: 'shared', user_id }),
      signal('follow_up', id, { dissatisfied }),
      signal('close', id),
    ];
    const busy = Array.from({ length: 8 }, (_, at) => turn(`busy-${at}`, "o'busy", 1));
    await pipeline.client.send([
      ...busy.flat(),
      ...turn('calm', 'calm', 0),
      ...turn('nobody', null, 0),
    ]);
    await pipeline.client.settle();
    const client = await stores.warehouse.client();
    const cohort = {
      policy: 'default',
      checkpoints: ['shared'],
      arrived_from: 0,
      arrived_until: 4e12,
    };
    const advantages = async (share?: number) => {
      const path = join(scratchFolder(), 'batch.parquet');
      await writeBatch(client, cohort, -0.4, path, undefined, share);
      const rows = await parquetReadObjects({ file: await asyncBufferFromFile(path) });
      return rows.slice(-3).map(({ advantage }) => Number((advantage as number).toFixed(6)));
    };
    expect(await advantages()).toEqual([-0.1, 0.4, 0.4]);
    expect(await advantages(0.8)).toEqual([-0.1, 0.4, 0.4]);
    // The eight count as two, so the baseline is −0.25.
    expect(await advantages(0.5)).toEqual([-0.0625, 0.25, 0.25]);
  });

  it('is fitted anew without a scope that was forgotten, and no rebuild brings the old one back', async () => {
    await pipeline.client.send(usage('acme', 80, 9000));
    expect((await pipeline.client.forget({ scope: 'zeta' })).removed.reward_models).toBe(1);
    await eventually(async () => expect(await versionNow()).toMatch(/^taste-1-/));
    await rebuild(stores.log, stores.warehouse, () => undefined);
    const held = `SELECT DISTINCT generation, scope = 'zeta' AS is_forgotten FROM raw_taste_models`;
    expect(await pipeline.query(held)).toEqual([{ generation: 1, is_forgotten: 0 }]);
  });
});

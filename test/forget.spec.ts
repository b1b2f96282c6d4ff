import { cpSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { idWithin } from '../libs/access/ids.js';
import { parseEvent } from '../libs/events/input.js';
import { hashOf, hashSql } from '../libs/forgetting/hashes.js';
import { MEMORIES } from '../libs/forgetting/memories.js';
import type { Forgotten } from '../libs/forgetting/request.js';
import { survey } from '../libs/forgetting/survey.js';
import { BY_CONVERSATION } from '../libs/forgetting/tables.js';
import { tombstonesOf } from '../libs/forgetting/tombstones.js';
import { evaluated } from '../libs/gate/verdict.js';
import { toMessage } from '../libs/log/topics.js';
import type { BatchSealed, TrainingHalted } from '../libs/records/types.js';
import { namesOf } from '../libs/release/release.js';
import { EXPIRING } from '../libs/retention/expire.js';
import { PendingRows } from '../libs/warehouse/pending-rows.js';
import { rebuild } from '../libs/warehouse/rebuild.js';
import { select } from '../libs/warehouse/select.js';
import { settle } from '../libs/warehouse/settling.js';
import { OUTDATED } from '../libs/warehouse/unsettling.js';
import { onpolicy } from './cli.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { startRelay } from './faulty-relay.js';
import {
  conversation,
  filesWith,
  runSealing,
  tablesOf,
  tablesWith,
  type Sealing,
} from './forgetting.js';
import { onRequest } from './long.js';
import { adapterFiles, outsideTrainer, replyOf } from './outside-trainer.js';

/** Each is part of everything that is one person's, or one scope's. */
const [ANA, BOB, CORP] = ['Qz7Xk', 'Jv3Wy', 'Hm9Tq'];
const user_id = `${ANA}@example.com`;
const anas = [
  ...conversation(`${ANA}-tab`, { user_id }),
  ...conversation(`${ANA}-agent`, { user_id }, 'default'),
];
const alarm = { verdict: 'fail', reason: 'see "examples":[' } as const;
const examples = [`${ANA}-tab-chat`, 'kept/"é'].map((id) => ({
  conversation_id: id,
  episode_id: id,
}));
const LEDGER = `SELECT status, excluded_reason, sum(episodes) AS episodes FROM ledger
  GROUP BY ALL ORDER BY status, excluded_reason`;

let pipeline: Sealing;
let trained: BatchSealed;
let open: BatchSealed;
const stored = (uri: string): string => join(pipeline.data, 'artifacts', uri);
const get = async (path: string): Promise<string> => (await fetch(pipeline.url + path)).text();

beforeAll(async () => {
  pipeline = await runSealing();
  const { client, log, url } = pipeline;
  await client.send([...anas, ...conversation(BOB, { user_id: BOB })]);
  const trainer = outsideTrainer(url, 'tab');
  trained = await trainer.event('batch_sealed');
  await trainer.answer(await trainer.prepare(trained, await adapterFiles('one')));
  open = await outsideTrainer(url, 'default').event('batch_sealed');
  await client.send([
    inference(`${ANA}-open`, { user_id, prompt_text: ANA }),
    signal('feedback', `${BOB}-1`, {
      ...{ id: 'choice', conversation_id: `${BOB}-chat`, name: 'preferred', value: 1 },
      attributes: { over_conversation_id: `${ANA}-tab-chat` },
    }),
  ]);
  const { policy, batch_id, arrived_until } = trained;
  await log.append([
    { topic: 'usage', key: `${ANA}-tab-chat`, value: Buffer.from('unreadable') },
    { topic: 'usage', key: null, value: Buffer.from(JSON.stringify({ user_id })) },
    { topic: 'usage', key: null, value: Buffer.from(JSON.stringify({ user_id: BOB })) },
    toMessage(evaluated({ policy, checkpoint: 'base' }, 'monitors', { ...alarm, examples })),
    toMessage({
      ...{ type: 'training_halted', policy: 'other', checkpoint: 'base' },
      ...{ reason: '', examples },
    } as TrainingHalted),
    toMessage({
      ...{ type: 'hint', policy, batch_id, arrived_until, conversation_id: `${ANA}-tab-chat` },
      ...{ episode_id: 'e', inference_id: 'i', text: ANA, sources: [], signal_ids: [] },
      ...{ position: 0, tokens: [] },
    }),
  ]);
  await client.settle();
  await settle(await pipeline.warehouse.client());
});
afterAll(() => pipeline.stop());

describe('forget', () => {
  it('has a rule for every table, and so has retention', async () => {
    const tables = await tablesOf(await pipeline.warehouse.client());
    const totals = Object.keys(OUTDATED);
    const nobodys = ['raw_checkpoint_events', 'raw_definitions', 'migrations'];
    const hashes = ['raw_tombstones', 'erasures'];
    const erased = [...BY_CONVERSATION, 'raw_event_keys', ...Object.keys(MEMORIES)];
    expect(tables).toEqual([...erased, ...totals, ...nobodys, ...hashes].sort());
    const expiring = Object.values(EXPIRING).flatMap(Object.keys);
    const replaced = ['raw_conventions', 'raw_convention_marks', 'raw_taste_models'];
    expect(tables).toEqual([...expiring, ...replaced, ...totals, ...nobodys, ...hashes].sort());
  });

  it('hashes alike in SQL', async () => {
    const name = "ü'\\ 😀";
    const query = `SELECT ${hashSql('user', '{name:String}')} AS hash`;
    expect(await select(await pipeline.warehouse.client(), query, { name })).toEqual([
      { hash: hashOf('user', name) },
    ]);
  });

  const found = {
    matched: true,
    removed: {
      ...{ conversations: 3, episodes: 5, inferences: 5, signals: 12, hints: 1, dead_letters: 2 },
      ...{ batches: 2, conventions: 0, reward_models: 0 },
    },
    batches: [
      { batch_id: 'default-batch-0001', episodes: 2, abandoned: true },
      { batch_id: 'tab-batch-0001', episodes: 2, abandoned: false },
    ],
    checkpoints: [{ checkpoint: 'tab-0001', episodes: 2, role: 'candidate', serves: false }],
  };

  it('changes nothing in a dry run', async () => {
    expect(await pipeline.client.forget({ user_id, dry_run: true })).toMatchObject(found);
    expect(await tablesWith(pipeline.warehouse, ANA)).toEqual(
      [...BY_CONVERSATION, 'raw_checkpoint_events', 'raw_dead_letters'].sort(),
    );
    expect(await pipeline.query('SELECT * FROM raw_tombstones')).toEqual([]);
    expect(filesWith(join(pipeline.data, 'warehouse'), ANA)).not.toEqual([]);
    expect(filesWith(join(pipeline.data, 'artifacts'), ANA)).toHaveLength(2);
  });

  it("removes a user's whole conversations from every table and file", async () => {
    writeFileSync(stored('tab/tab-batch-0002.0123456789abcdef.parquet'), ANA);
    const began = Date.now();
    const forgotten = await pipeline.client.forget({ user_id });
    expect(forgotten).toMatchObject(found);
    // The log's week, after the four and a half hours that an open episode can take.
    expect(forgotten.log_expires_at).toBeGreaterThanOrEqual(began + 172.5 * 3_600_000);
    expect(forgotten.log_expires_at).toBeLessThanOrEqual(Date.now() + 172.5 * 3_600_000);
    expect(JSON.stringify(forgotten)).not.toContain(ANA);

    expect(await tablesWith(pipeline.warehouse, ANA)).toEqual([]);
    expect(filesWith(join(pipeline.data, 'artifacts'), ANA)).toEqual([]);
    const onDisk = await eventually(() => filesWith(join(pipeline.data, 'warehouse'), ANA));
    expect(onDisk).toEqual([]);
    const kept = await pipeline.log.read('checkpoints', 0, 0);
    expect(kept.filter(({ value }) => value.includes(user_id))).toEqual([]);
    const citing = await pipeline.query(
      `SELECT body FROM checkpoint_events WHERE type = 'training_halted' OR reason LIKE 'see %'`,
    );
    const left = { examples: examples.slice(1) };
    expect(citing.map(({ body }) => JSON.parse(body as string) as object)).toMatchObject([
      { ...alarm, ...left },
      left,
    ]);
  });

  it("leaves the others' rows, and totals that add up", async () => {
    expect(await pipeline.query(LEDGER)).toEqual([
      { status: 'trained', excluded_reason: null, episodes: 2 },
    ]);
    expect(
      await pipeline.query(`SELECT policy, episodes, mean_reward,
        (SELECT count() FROM signal_bodies) AS signals, (SELECT count() FROM dead_letters) AS letters
        FROM checkpoint_metrics`),
    ).toEqual([{ policy: 'tab', episodes: 2, mean_reward: 0.25, signals: 6, letters: 1 }]);
  });

  it('tells the waiting trainer, and shows readers of the streams nothing new', async () => {
    const trainer = outsideTrainer(pipeline.url, 'default');
    expect(await trainer.event('training_failed')).toMatchObject({ batch_id: open.batch_id });
    expect(await replyOf(fetch(`${trainer.route}/batches/${open.batch_id}`))).toEqual([
      410,
      expect.stringContaining('forgotten'),
    ]);
    expect(await get('/v1/checkpoints')).not.toMatch(new RegExp(`tombstone|${ANA}`));
    const rewards = await get('/v1/rewards?include=tokens');
    expect([rewards.includes(ANA), rewards.includes(BOB)]).toEqual([false, true]);
  });

  it('holds through a resend, the close of an open episode and a rebuild', async () => {
    const { client, log, warehouse } = pipeline;
    const extents = await log.extents('usage');
    expect(await client.send(anas)).toEqual({ accepted: anas.length, rejected: [] });
    expect(await log.extents('usage')).toEqual(extents);

    await log.append([toMessage(parseEvent(signal('close', `${ANA}-open`)))]);
    await client.settle();
    expect((await log.read('rewards', 0, 0)).at(-1)!.key).toBe(`${ANA}-open`);
    await rebuild(log, warehouse, () => undefined);
    expect(await tablesWith(warehouse, ANA)).toEqual([]);
    expect(await get('/v1/rewards')).not.toContain(ANA);
    expect(await pipeline.query(LEDGER)).toMatchObject([{ status: 'trained', episodes: 2 }]);
    expect((await client.doctor()).find(({ subject }) => subject === 'warehouse')?.level).toBe(
      'ok',
    );
  });

  it('says the same of the checkpoints again, and records new conversations', async () => {
    const { code, stdout, stderr } = await onpolicy(
      'forget',
      '--user',
      user_id,
      '--url',
      pipeline.url,
    );
    expect([code, stderr]).toEqual([0, expect.stringContaining('already forgotten')]);
    expect(stdout).toMatch(/The log's copy expires by 20.*tab-0001 +2 +candidate.*rollback/s);
    await pipeline.client.send([inference('new', { user_id }), signal('close', 'new')]);
    expect(await pipeline.query(`SELECT id FROM inferences WHERE user_id = '${user_id}'`)).toEqual([
      { id: 'new-inference' },
    ]);
  });

  it('drops the rows that a tombstone overtakes on their way in', async () => {
    const { log, warehouse } = pipeline;
    const rows = new PendingRows('usage', tombstonesOf(log));
    rows.add(
      ['overtaken', 'other'].map((id, offset) => {
        const { key, value } = toMessage(parseEvent(signal('close', id)));
        return { partition: 9, offset, time: 1, key, value };
      }),
    );
    await pipeline.client.forget({ conversation_id: 'overtaken' });
    await rows.flush(warehouse);
    expect(await pipeline.query('SELECT id FROM raw_signals WHERE log_partition = 9')).toEqual([
      { id: 'other-close' },
    ]);
  });

  it('points out the scopes below a scope, and an id that a scoped key sent', async () => {
    const { client, url } = pipeline;
    const places = ['acme', 'acme/web', 'acme/web/x', 'acme-corp', 'my/acme/y'];
    await client.send(
      places.map((scope) =>
        inference(scope, {
          scope,
          user_id: '7',
          policy: 'tab',
          conversation_id: idWithin(scope, scope.slice(0, 6)),
        }),
      ),
    );
    const dry_run = true;
    expect(await client.forget({ user_id: '7', dry_run })).toMatchObject({
      scopes: 5,
      related: [],
    });
    expect(await client.forget({ conversation_id: 'acme-c', dry_run })).toMatchObject({
      matched: false,
      related: [idWithin('acme-corp', 'acme-c')],
    });
    const { stdout, stderr } = await onpolicy(
      'forget',
      '--scope',
      'acme',
      '--dry-run',
      '--url',
      url,
    );
    expect(stdout).toMatch(/conversations +1\n/);
    expect(stderr).toMatch(/below this one stay.*\n {2}acme\/web\n {2}acme\/web\/x\n$/);
  });

  it('leaves what a scope teaches after its request, when it looks again', async () => {
    const client = await pipeline.warehouse.client();
    const time = 'fromUnixTimestamp64Milli(toInt64(2000))';
    for (const query of [
      `INSERT INTO raw_conventions (policy, scope, id, derived_at) SELECT 'p', 'back', 'c', ${time}`,
      `INSERT INTO raw_taste_models (policy, scope, log_time) SELECT 'p', 'back', ${time}`,
    ])
      await client.command({ query });
    const taughtUntil = (until: number) => survey(client, hashOf('scope', 'back'), until);
    expect(await taughtUntil(2000)).toMatchObject({ conventions: ['c'], reward_models: ['p'] });
    expect(await taughtUntil(1999)).toMatchObject({ conventions: [], reward_models: [] });
  });

  it.each([{}, { user_id: 'a', scope: 'b' }, { scope: '' }, { user: 'a' }])(
    'refuses %j',
    async (body) => {
      expect((await pipeline.post('/v1/forget', body)).status).toBe(400);
    },
  );

  it('names the grant that it lacks, seals nothing meanwhile, and finishes by itself', async () => {
    const { client, warehouse, data } = pipeline;
    await client.send([inference(CORP, { scope: CORP }), signal('close', CORP)]);
    const second = await outsideTrainer(pipeline.url, 'default').event('batch_sealed', 2);

    const refusing = await startRelay('');
    const body = 'Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED)';
    refusing.rule = () => ({ status: 500, body });
    const settings = { ...(await warehouse.locate()), url: refusing.url };
    jest.spyOn(warehouse, 'locate').mockResolvedValue(settings);
    await expect(client.forget({ scope: CORP })).rejects.toThrow(
      /the tombstone stands.*GRANT ALTER DELETE, ALTER UPDATE ON onpolicy\.\* TO default/,
    );
    refusing.stop();
    expect((await client.doctor()).find(({ subject }) => subject === 'forget')).toMatchObject({
      level: 'error',
      message: expect.stringMatching(/no batch is sealed.*GRANT/),
    });
    expect(await tablesWith(warehouse, CORP)).toContain('raw_inferences');
    await client.send(conversation('meanwhile', {}, 'default'));
    await client.settle();
    await client.settle();
    expect((await client.status()).policies).toMatchObject([{ name: 'default', batches: 2 }, {}]);

    await pipeline.stop();
    pipeline = await runSealing({ data });
    const third = await outsideTrainer(pipeline.url, 'default').event('batch_sealed', 3);
    expect(third.episodes).toBe(2);
    expect(await tablesWith(pipeline.warehouse, CORP)).toEqual([]);
    await eventually(() => expect(existsSync(stored(second.uri))).toBe(false));
  });

  it('finds a batch that reaches the log just after it has looked', async () => {
    const { client, log, url } = pipeline;
    const trainer = outsideTrainer(url, 'default');
    const third = await trainer.event('batch_sealed', 3);
    await client.forget({ conversation_id: 'meanwhile-chat' });
    await client.send([inference('raced'), signal('close', 'raced')]);
    await client.settle();

    const { batch_id } = namesOf('default', 4);
    const span = { arrived_from: third.arrived_until, arrived_until: Date.now() + 1 };
    const late = toMessage({ ...third, ...span, batch_id, uri: 'default/late.parquet' });
    const tombstones = tombstonesOf(log);
    const append = tombstones.append.bind(tombstones);
    // The first is the request, and the second lists what was found.
    jest
      .spyOn(tombstones, 'append')
      .mockImplementationOnce(append)
      .mockImplementationOnce((...list) => log.append([late]).then(() => append(...list)));
    expect((await client.forget({ conversation_id: 'raced' })).batches).toMatchObject([
      { batch_id },
    ]);
    expect(await trainer.event('training_failed', 4)).toMatchObject({ batch_id });
  });

  onRequest('forgets again in a warehouse that is restored from before', async () => {
    const { data } = pipeline;
    const [engine, backup] = [join(data, 'warehouse'), join(data, 'backup')];
    await pipeline.client.send(conversation('restored', { user_id: 'restored' }));
    await pipeline.client.settle();
    await pipeline.stop();
    cpSync(engine, backup, { recursive: true, verbatimSymlinks: true });
    pipeline = await runSealing({ data });
    expect((await pipeline.client.forget({ user_id: 'restored' })).matched).toBe(true);
    await pipeline.stop();
    rmSync(engine, { recursive: true });
    renameSync(backup, engine);
    pipeline = await runSealing({ data });
    await eventually(async () =>
      expect(await tablesWith(pipeline.warehouse, 'restored')).toEqual([]),
    );
  });

  onRequest('works on a stopped folder, and warns when nothing matched', async () => {
    const { data } = pipeline;
    await pipeline.stop();
    const one = await onpolicy('forget', '--conversation', `${BOB}-chat`, '--data', data, '--json');
    expect((JSON.parse(one.stdout) as Forgotten).removed).toMatchObject({ episodes: 2 });
    expect(filesWith(join(data, 'warehouse'), `${BOB}-`)).toEqual([]);
    expect(await onpolicy('forget', '--user', 'nobody', '--data', data)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Warning: nothing matched'),
    });
    pipeline = await runSealing({ data });
  });
});

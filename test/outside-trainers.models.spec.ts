import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Artifacts } from '../libs/artifacts/artifacts.js';
import { loadConfig } from '../libs/config/load.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { identifyModel } from '../libs/model/identity.js';
import { parseAnswer } from '../libs/publishing/requests.js';
import { Releases } from '../libs/release/releases.js';
import { trainingSettings } from '../libs/training/settings.js';
import { AnswersService } from '../services/gateway/answers.service.js';
import { onpolicy } from './cli.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { adapterFiles, outsideTrainer, replyOf, sha256, type Files } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

const external = {
  trainer: 'external',
  reward: 'tab',
  batch: { min_episodes: 2 },
  canary: { ramp: [] as number[] },
} as const;
/** One for each test, so that one pipeline and one wait for their batches serve them all. */
const policies = {
  whole: { ...external, training: { learning_rate: 0.5 } },
  refusing: external,
  uploading: external,
  racing: external,
  halting: external,
  failing: external,
  full: external,
  silent: { ...external, trainer_timeout: '1ms' },
};
type Name = keyof typeof policies;

let pipeline: RunningPipeline;
let log: LmdbLog;
let adapter: Files;
let episodes = 0;

const send = (policy: string) =>
  pipeline.client.send(
    ['accepted', 'rejected'].flatMap((outcome) =>
      completion(`e${episodes++}`, outcome, { policy }),
    ),
  );

async function open(policy: Name) {
  const trainer = outsideTrainer(pipeline.url, policy);
  return { trainer, batch: await trainer.event('batch_sealed') };
}

const bytesAt = async (url: string) => Buffer.from(await (await fetch(url)).arrayBuffer());
const saying = (status: number, words: string) => [status, expect.stringContaining(words)];
const ledgerOf = (policy: Name) =>
  pipeline.query(`SELECT status, excluded_reason FROM ledger WHERE policy = '${policy}'`);
const alerts = (policy: Name, value: number) =>
  eventually(async () => {
    const metrics = (await bytesAt(`${pipeline.url}/metrics`)).toString();
    expect(metrics).toContain(`onpolicy_training_failed{policy="${policy}"} ${value}`);
  });

beforeAll(async () => {
  const opening = jest.spyOn(LmdbLog, 'open');
  pipeline = await runPipeline({ model: { source: TINY_CODE }, policies });
  log = await (opening.mock.results[0]!.value as Promise<LmdbLog>);
  adapter = await adapterFiles('first');
  for (const policy of Object.keys(policies)) await send(policy);
});
afterAll(() => pipeline.stop());

describe('an outside trainer', () => {
  it('gets all that it needs over HTTP, publishes once, and continues from its checkpoint', async () => {
    const { trainer, batch } = await open('whole');
    expect(batch).toMatchObject({
      trainer: 'external',
      settings: trainingSettings.parse({ learning_rate: 0.5 }),
      base_revision: (await identifyModel(TINY_CODE)).revision,
      parent_content_hash: null,
    });
    const parquet = await bytesAt(`${trainer.route}/batches/whole-batch-0001`);
    expect([parquet.toString('latin1', 0, 4), sha256(parquet)]).toEqual([
      'PAR1',
      batch.content_hash,
    ]);

    const publish = await trainer.prepare(batch, adapter);
    const rival = await trainer.prepare(batch, await adapterFiles('rival'));
    const first = await trainer.answer(publish);
    const { reward_version } = batch;
    expect(first).toMatchObject([200, { ...publish, checkpoint: 'whole-0001', reward_version }]);
    await trainer.event('checkpoint_promoted');
    const served = await pipeline.post(
      '/v1/completions',
      { model: 'whole', prompt: 'def' },
      {
        'x-onpolicy-episode': 'served',
      },
    );
    expect([served.status, served.headers.get('x-onpolicy-checkpoint')]).toEqual([
      200,
      'whole-0001',
    ]);
    await served.arrayBuffer();
    await pipeline.client.settle();
    await pipeline.client.send([
      { type: 'close', id: 'c', conversation_id: served.headers.get('x-onpolicy-conversation')! },
    ]);

    await send('whole');
    const next = await trainer.event('batch_sealed', 2);
    expect(await trainer.answer(publish)).toEqual(first);
    expect(await trainer.answer(rival)).toEqual(saying(409, 'has been answered, with whole-0001'));
    expect(await trainer.upload(batch, adapter)).toEqual(saying(409, 'has been answered'));
    const types = (await trainer.events()).map(({ type }) => type);
    expect(types.filter((type) => type === 'checkpoint_published')).toHaveLength(1);

    expect(next).toMatchObject({
      ...{ parent: 'whole-0001', parent_uri: publish.uri },
      parent_content_hash: publish.content_hash,
    });
    const files = `${trainer.route}/checkpoints/whole-0001/files`;
    expect(await replyOf(fetch(files))).toEqual([
      200,
      { files: Object.entries(adapter).map(([name, { length }]) => ({ name, bytes: length })) },
    ]);
    for (const [name, bytes] of Object.entries(adapter)) {
      expect(sha256(await bytesAt(`${files}/${name}`))).toBe(sha256(bytes));
    }
    expect(await replyOf(fetch(`${files}/..%2Fother`))).toEqual(saying(404, 'has no file'));
    const stale = { ...(await trainer.prepare(next, adapter)), parent: 'base' };
    expect(await trainer.answer(stale)).toEqual(saying(409, 'the parent base is stale'));

    writeFileSync(join(pipeline.data, 'artifacts', next.uri), 'other');
    const damaged = fetch(`${trainer.route}/batches/${next.batch_id}`);
    expect(await replyOf(damaged)).toEqual(saying(410, 'is damaged'));
  });

  it('is refused what is not a whole adapter of the base model, and may then try again', async () => {
    const { trainer, batch } = await open('refusing');
    const good = await trainer.prepare(batch, adapter);
    const other = 'f'.repeat(64);
    const weights = adapter['adapter_model.safetensors']!;
    const withWeights = (bytes: Buffer) =>
      trainer.prepare(batch, { ...adapter, 'adapter_model.safetensors': bytes });
    const refusals: [object, string][] = [
      [{ base_revision: other }, 'base_revision: the adapter is of another base model'],
      [{ tokenizer_hash: other }, 'tokenizer_hash: the adapter is of another base model'],
      [{ uri: '../elsewhere' }, `uri: must be ${good.uri}`],
      [{ uri: batch.uri, content_hash: batch.content_hash }, 'uri: must be'],
      [{ uri: `refusing/refusing-0001.${other.slice(0, 16)}`, content_hash: other }, 'is missing'],
      [{ content_hash: good.content_hash.slice(0, 16).padEnd(64, '0') }, 'is damaged'],
      [{ kll: 1 }, '"kll" is unknown'],
      [
        await withWeights(weights.subarray(0, -4)),
        'refused: adapter_model.safetensors is cut short',
      ],
      [await withWeights(Buffer.from(weights).fill(0xff, weights.length - 4)), 'is not finite'],
    ];
    for (const [change, words] of refusals) {
      expect(await trainer.answer({ ...good, ...change })).toEqual(saying(400, words));
    }
    expect(await trainer.answer({ ...good, batch_id: 'b' })).toEqual(saying(404, 'no batch "b"'));
    expect(await trainer.events()).toEqual([batch]);
    expect(await trainer.answer(good)).toMatchObject([200, { checkpoint: 'refusing-0001' }]);
  });

  it('stores nothing of an upload that is broken off, or is not what it announced', async () => {
    const { trainer, batch } = await open('uploading');
    const { address, body } = trainer.uploadRequest(batch, adapter);
    const post = (url: string, bytes: Buffer) =>
      replyOf(fetch(url, { method: 'POST', body: bytes }));
    expect(await post(address, body.subarray(1))).toEqual(saying(400, 'shorter'));
    expect(await post(address, Buffer.concat([body, body]))).toEqual(saying(400, 'longer'));
    expect(await post(address, Buffer.alloc(body.length))).toEqual(saying(400, 'not the SHA-256'));
    expect(await post(`${address}&file=z:${2 ** 34}`, body)).toEqual(saying(413, '16 GiB'));
    expect(await post(`${address}&file=a:0`, body)).toEqual(saying(400, 'in order of name'));
    expect(await trainer.upload(batch, { '../a': body })).toEqual(saying(400, 'NAME:BYTES'));

    const store = join(pipeline.data, 'artifacts');
    const isReceiving = () =>
      readdirSync(join(store, '.staging')).some((draft) =>
        existsSync(join(store, '.staging', draft, 'adapter_config.json')),
      );
    const broken = request(address, { method: 'POST' });
    broken.write(body.subarray(0, 1000));
    await eventually(() => expect(isReceiving()).toBe(true));
    await once(broken.destroy(), 'error');
    await eventually(() => expect(isReceiving()).toBe(false));
    expect(readdirSync(join(store, 'uploading'))).toEqual([batch.uri.split('/')[1]]);
  });

  it('wins or gets a 409 when two gateways append at once', async () => {
    const { trainer, batch } = await open('racing');
    const reason = 'out of memory';
    const failure = { type: 'training_failed', policy: 'racing', batch_id: batch.batch_id, reason };
    const publish = await trainer.prepare(batch, adapter);

    // A second gateway has found the batch open, and is held just before its append.
    const held = Object.create(log) as LmdbLog;
    held.append = async (messages) => {
      expect(await trainer.answer(failure)).toMatchObject([200, { reason }]);
      await log.append(messages);
    };
    const artifacts = new Artifacts(join(pipeline.data, 'artifacts'));
    const second = new AnswersService(loadConfig({}), held, new Releases(log), artifacts);
    await expect(second.answer(parseAnswer(JSON.stringify(publish)))).rejects.toMatchObject({
      status: 409,
      message: 'racing-batch-0001 has failed: out of memory',
    });
    expect((await trainer.events()).at(-1)).toMatchObject({ type: 'checkpoint_published' });
    expect(await ledgerOf('racing')).toEqual([
      { status: 'excluded', excluded_reason: 'training_failed' },
    ]);
    const counted = (type: string) =>
      pipeline.query(
        `SELECT 1 FROM checkpoint_events WHERE policy = 'racing' AND type = '${type}'`,
      );
    expect(await counted('checkpoint_published')).toEqual([]);
    expect(await counted('training_failed')).toHaveLength(1);
    expect((await fetch(`${trainer.route}/checkpoints/racing-0001/files`)).status).toBe(404);
  });

  it('cannot publish while its policy is halted', async () => {
    const { trainer, batch } = await open('halting');
    const rivals = [
      await trainer.prepare(batch, adapter),
      await trainer.prepare(batch, await adapterFiles('rival')),
    ];
    const why = {
      policy: 'halting',
      checkpoint: null,
      reason: 'it only asks',
      at: 0,
      examples: [],
    };
    await log.append([toMessage({ type: 'training_halted', ...why })]);
    expect(await trainer.answer(rivals[0]!)).toEqual(saying(409, 'is halted: it only asks'));
    expect((await pipeline.client.status()).policies).toContainEqual(
      expect.objectContaining({ name: 'halting', halted: 'it only asks' }),
    );

    await log.append([toMessage({ type: 'operator_requested', action: 'resume', ...why })]);
    const replies = await Promise.all(rivals.map(trainer.answer));
    expect(replies.map(([status]) => status).sort()).toEqual([200, 409]);
  });

  it('reports a failure, which alerts until a batch is trained', async () => {
    const { trainer, batch } = await open('failing');
    const { policy, batch_id } = batch;
    const failure = { type: 'training_failed', policy, batch_id, reason: 'out of memory' };
    expect(await trainer.answer(failure)).toEqual([200, failure]);
    expect(await trainer.answer(failure)).toEqual([200, failure]);
    await alerts('failing', 1);

    await send('failing');
    const next = await trainer.event('batch_sealed', 2);
    expect(next).toMatchObject({ episodes: 2, parent: 'base' });
    await trainer.answer(await trainer.prepare(next, adapter));
    await alerts('failing', 0);
  });

  it('has a full model recorded, and never loaded as an adapter', async () => {
    const { trainer, batch } = await open('full');
    const publish = await trainer.prepare(batch, { 'model.safetensors': Buffer.from('any') });
    const full = { ...publish, kind: 'full', base_revision: 'f'.repeat(64) };
    expect(await trainer.answer(full)).toMatchObject([200, { kind: 'full' }]);
    expect((await trainer.event('checkpoint_rejected')).reason).toContain('onpolicy propose');
  });

  it('loses a batch that it does not answer in time', async () => {
    const { trainer, batch } = await open('silent');
    const { reason } = await trainer.event('training_failed');
    expect(reason).toMatch(/^no external trainer answered by 20/);
    expect(await trainer.upload(batch, adapter)).toEqual(saying(409, reason));
    await alerts('silent', 1);
    const { stdout } = await onpolicy('status', '--url', pipeline.url);
    expect(stdout).toContain(`warning: silent-batch-0001 was not trained: ${reason}`);
    expect(await ledgerOf('silent')).toEqual([
      { status: 'excluded', excluded_reason: 'training_failed' },
    ]);
  });
});

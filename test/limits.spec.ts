import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { hashKey } from '../libs/access/keys.js';
import { Client } from '../libs/client/client.js';
import { Onpolicy } from '../libs/sdk/index.js';
import { launch, type Launched } from './cli.js';
import { completion, signal } from './events.js';
import { eventually } from './eventually.js';
import { EXCESSES, type Excess } from './excesses.js';
import { carryLongestTexts, carryMillionTokens, carryMostTokens } from './largest-event.js';
import { LONG, onRequest } from './long.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { migratedFolder, scratchFolder } from './scratch.js';

describe('a pipeline with a heap of 384 MB', () => {
  let pipeline: Launched;
  let client: Client;

  beforeAll(async () => {
    const data = scratchFolder();
    migratedFolder(join(data, 'warehouse'));
    const variables = {
      NODE_OPTIONS: '--max-old-space-size=384',
      ONPOLICY_FOLLOW_UPS__CLASSIFIER: 'small',
    };
    pipeline = await launch(variables, 'start', '--port', '0', '--data', data);
    client = new Client(pipeline.url);
  });

  afterAll(async () => {
    await client.close();
    expect(await pipeline.end('SIGTERM')).toBe(0);
  });

  async function send({ path, headers }: Excess, body: string | Buffer) {
    const response = await fetch(pipeline.url + path, { method: 'POST', body, headers });
    return { status: response.status, text: (await response.text()).slice(0, 1000) };
  }

  const tried = EXCESSES.filter(({ isLong }) => LONG || !isLong);

  it.each(tried)('refuses $what at $path, and names the limit', async (excess) => {
    const body = excess.body();
    const answer = await eventually(async () => {
      const answer = await send(excess, body);
      // The garbage of the case before may still be in the way.
      expect(answer.status).not.toBe(429);
      return answer;
    });
    expect(answer).toEqual({ status: excess.status, text: expect.stringContaining(excess.says) });
  });

  it('refuses them all at once, and then scores an episode', async () => {
    await Promise.all(
      tried.map(async (excess) => {
        const { status } = await send(excess, excess.body());
        expect([excess.status, 429]).toContain(status);
      }),
    );
    await client.send(completion('after', 'accepted'));
    await client.settle();
    expect(await client.rows('SELECT episode_id, reward FROM episodes')).toEqual([
      { episode_id: 'after', reward: 0.75 },
    ]);
  });

  // The cluster suite always runs this one.
  onRequest('carries a million tokens and logprobs to every reader', () =>
    carryMillionTokens(client),
  );
  onRequest('carries the most tokens', () => carryMostTokens(client));
  onRequest('carries the longest texts', () => carryLongestTexts(client));
});

describe('a gateway with low limits', () => {
  let pipeline: RunningPipeline;
  beforeAll(async () => {
    const keys = Object.fromEntries(
      ['busy', 'loud'].map((name) => [name, { hash: hashKey(name), roles: ['emit'] }]),
    );
    const limits = { limits: { requests_per_second: 1 }, sql: { max_result_bytes: 2 ** 20 } };
    pipeline = await runPipeline({ ...limits, access: { keys } }, ['gateway']);
  });
  afterAll(() => pipeline.stop());

  const get = (path: string, headers = {}) => fetch(pipeline.url + path, { headers });

  it('holds each caller to its own rate, which the SDK and the commands ride out', async () => {
    await eventually(async () => {
      const ask = () => get('/v1/models', { authorization: 'Bearer busy' });
      const refused = (await Promise.all([ask(), ask()])).find(({ status }) => status === 429);
      expect([refused?.headers.get('retry-after'), await refused?.text()]).toEqual([
        '1',
        expect.stringContaining('the key busy is past the limit of requests a second, which is 1 '),
      ]);
    });
    const others = await Promise.all(['/v1/models', '/health', '/health'].map((path) => get(path)));
    expect(others.map(({ status }) => status)).toEqual([200, 200, 200]);

    const options = { maxBatchEvents: 1, flushTimeoutMs: 170_000, onError: () => undefined };
    const onpolicy = new Onpolicy({ url: pipeline.url, ...options });
    for (const conversation_id of ['a', 'b']) onpolicy.emit({ type: 'close', conversation_id });
    const sent = ['c', 'd'].map((id) => pipeline.client.send([signal('close', id)]));
    expect(await Promise.all([onpolicy.close(), ...sent])).toMatchObject([
      { accepted: 2, dropped: 0 },
      { accepted: 1 },
      { accepted: 1 },
    ]);
  });

  it("counts a caller's events apart from its other requests", async () => {
    const headers = { authorization: 'Bearer loud' };
    await eventually(async () => {
      const emit = () => fetch(`${pipeline.url}/v1/events`, { method: 'POST', headers });
      expect((await Promise.all([emit(), emit()])).map(({ status }) => status)).toContain(429);
    });
    expect((await get('/v1/status', headers)).status).toBe(200);
  });

  it('refuses a result that only its format makes large', async () => {
    const sql = 'SELECT toUInt8(number) AS small FROM numbers(500000)';
    expect((await pipeline.client.sql(sql, 'RowBinary')).length).toBe(500_000);
    await expect(pipeline.client.sql(sql, 'JSONEachRow')).rejects.toThrow('4,194,304 bytes');
  });
});

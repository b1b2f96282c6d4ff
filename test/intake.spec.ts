import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { request } from 'undici';
import { completion, inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

let pipeline: RunningPipeline;
beforeAll(async () => {
  const policies = { brief: { reward: 'tab', window: '200ms' } } as const;
  pipeline = await runPipeline({ policies, log: { partitions: 3 } });
});
afterAll(() => pipeline.stop());

describe('POST /v1/events', () => {
  it('turns events into the rows of each view', async () => {
    const text = 'it\'s a \\ "test"\n\u0000 ☕';
    const response = await pipeline.post('/v1/events', [
      inference('a', {
        ...{ at: '2020-01-02T03:04:05.678Z', user_id: 'u', scope: text, attributes: { k: text } },
        ...{ logprobs: [-0.123456789012, 0], sampling: { temperature: 0.7, stop: ['\n'] } },
      }),
      signal('edit', 'a', { path: text }),
      signal('edit_check', 'a', { episode_id: null, edit_id: 'a-edit', survival: 0.5 }),
      signal('close', 'a'),
      signal('feedback', 'a', { name: 'thumbs', value: -1 }),
    ]);
    expect([response.status, await response.json()]).toEqual([202, { accepted: 5, rejected: [] }]);

    const of = (view: string, order = '') =>
      pipeline.query(`SELECT * FROM ${view} WHERE conversation_id = 'a' ${order}`);
    expect(await of('episodes')).toMatchObject([
      {
        ...{ episode_id: 'a', policy: 'default', checkpoint: 'base', user_id: 'u', scope: text },
        ...{ started_at: '2020-01-02 03:04:05.678', reward: 0.4, terms: { edit_persistence: 0.5 } },
        ...{ edit_persistence: 0.5, dissatisfied: null, edits: 1, tool_calls: 0 },
        ...{ invalid_tool_calls: 0, declined_tool_calls: 0, latency_ms: null, rollout_id: null },
        ...{ suggestion_outcome: null, arm: null, attributes: { k: text }, source: 'live' },
        ...{ close_reason: 'close', status: 'ready', excluded_reason: null },
        closed_at: expect.any(String),
        reward_version: expect.stringMatching(/^\w{12}$/),
      },
    ]);
    expect(await of('inferences')).toMatchObject([
      {
        ...{ id: 'a-inference', episode_id: 'a', checkpoint: 'base', scope: text },
        ...{ prompt_tokens: [5, 6, 7], completion_tokens: [8, 9], logprobs: [-0.123456789012, 0] },
        sampling: { temperature: 0.7, top_p: null, stop: ['\n'] },
      },
    ]);
    expect(await of('signals', 'ORDER BY id')).toMatchObject([
      { type: 'close', episode_id: 'a', value: null, late: false },
      { type: 'edit', episode_id: 'a', value: null, late: false },
      { type: 'edit_check', episode_id: 'a', value: 0.5, late: false },
      { type: 'feedback', episode_id: 'a', value: -1, late: true },
    ]);
  });

  it('refuses a bad event by index, and takes its neighbours', async () => {
    const events = [
      inference('good'),
      inference('bad', { logprobs: [-1, 2] }),
      inference('lost', { policy: 'tabs' }),
    ];
    const body = events.map((event) => JSON.stringify(event)).join('\n');
    const response = await pipeline.post('/v1/events', body, { 'content-type': 'text/plain' });
    expect(response.status).toBe(202);
    expect(await response.json()).toEqual({
      accepted: 1,
      rejected: [
        { index: 1, id: 'bad-inference', error: expect.stringMatching(/^logprobs\[1\]: /) },
        { index: 2, id: 'lost-inference', error: expect.stringMatching(/^policy: .*"tab"\?/) },
      ],
    });
    expect(
      await pipeline.query("SELECT id FROM inferences WHERE episode_id IN ('good', 'bad', 'lost')"),
    ).toEqual([{ id: 'good-inference' }]);
    expect(await pipeline.query("SELECT episodes FROM ledger WHERE status = 'pending'")).toEqual([
      { episodes: 1 },
    ]);
  });

  it.each([['{"type":'], [''], ['[7]']])(
    'answers 400 when it takes nothing of %j',
    async (body) => {
      const response = await pipeline.post('/v1/events', body);
      expect(response.status).toBe(400);
      expect(await response.json()).toMatchObject({ accepted: 0, rejected: [{ index: 0 }] });
    },
  );

  it('answers 413 to too many events', async () => {
    expect((await pipeline.post('/v1/events', '0\n'.repeat(100_001))).status).toBe(413);
  });

  it('keeps the first copy of an event in every view', async () => {
    await pipeline.client.send(completion('twice', 'accepted'));
    await pipeline.client.settle();
    await pipeline.client.send(completion('twice', 'rejected', { prompt_tokens: [1] }));
    const rows = await pipeline.query(
      `SELECT (SELECT groupArray(reward) FROM episodes WHERE episode_id = 'twice') AS rewards,
              (SELECT groupArray(prompt_tokens) FROM inferences WHERE episode_id = 'twice') AS prompts,
              (SELECT groupArray(outcome) FROM signals WHERE episode_id = 'twice') AS outcomes`,
    );
    expect(rows).toEqual([{ rewards: [0.75], prompts: [[5, 6, 7]], outcomes: ['accepted'] }]);
  });

  it('closes an episode by its window, whatever its clock says', async () => {
    await pipeline.client.send([
      inference('future', { policy: 'brief', at: '9999-01-01T00:00:00Z' }),
      inference('past', { policy: 'brief', at: '0001-01-01T00:00:00Z' }),
    ]);
    await eventually(async () => {
      const rows = await pipeline.query("SELECT close_reason FROM episodes WHERE policy = 'brief'");
      expect(rows).toEqual([{ close_reason: 'window' }, { close_reason: 'window' }]);
    });
  });

  it('takes an inference of a million tokens', async () => {
    const prompt_tokens = Array.from({ length: 1_000_000 }, (_, index) => index % 150_000);
    await pipeline.client.send(completion('huge', 'accepted', { prompt_tokens }));
    const sql = "SELECT arraySum(prompt_tokens) AS sum FROM inferences WHERE episode_id = 'huge'";
    expect(await pipeline.query(sql)).toEqual([{ sum: prompt_tokens.reduce((a, b) => a + b) }]);
  });
});

describe('the gateway', () => {
  it.each([
    [{ origin: 'https://elsewhere.example' }, 403],
    [{ host: 'elsewhere.example' }, 403],
    [{ origin: 'http://localhost:3000' }, 200],
  ])('answers %j with %d', async (headers, status) => {
    const response = await request(`${pipeline.url}/health`, { headers });
    await response.body.dump();
    expect(response.statusCode).toBe(status);
  });

  it('says that it has no model to serve', async () => {
    const response = await pipeline.post('/v1/completions', { model: 'tab', prompt: 'a' });
    expect([response.status, await response.text()]).toEqual([
      503,
      expect.stringMatching(/--model/),
    ]);
  });

  it('refuses a folder or a port that is in use', async () => {
    await expect(runPipeline({ data: pipeline.data })).rejects.toThrow(/is in use by process/);
    const port = Number(new URL(pipeline.url).port);
    await expect(runPipeline({ port })).rejects.toThrow(`port ${port} is in use`);
  });
});

import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { pino } from 'pino';
import { Client } from '../libs/client/client.js';
import { loadConfig } from '../libs/config/load.js';
import { startPipeline, type Pipeline } from '../services/runtime/pipeline.js';
import { startChatServer, type ChatReply, type ChatServer } from './chat-server.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const KEY = 'key-of-the-test';

describe('a pipeline with a judge', () => {
  const replies = new Map<string, ChatReply | Promise<ChatReply>>();
  const logged: string[] = [];
  let model: ChatServer;
  let pipeline: Pipeline;
  let client: Client;

  beforeAll(async () => {
    model = await startChatServer((message) => replies.get(message) ?? '{"dissatisfied": 0.75}');
    const reward = { minimum: -9, feedback: { upset: { weight: -2, missing: 0.25 } } };
    const config = loadConfig({
      env: { ONPOLICY_JUDGE__API_KEY: KEY },
      flags: {
        data: scratchFolder(),
        port: 0,
        judge: { url: model.url, model: 'small', name: 'upset' },
        policies: { default: { reward } },
      },
    });
    const logger = pino({ level: 'debug' }, { write: (line) => logged.push(line) });
    pipeline = await startPipeline({ config, logger });
    client = new Client(pipeline.url);
  });

  afterAll(async () => {
    await client.close();
    await pipeline.stop();
    await model.stop();
  });

  async function send(...events: object[]): Promise<void> {
    const body = JSON.stringify(events);
    const response = await fetch(`${pipeline.url}/v1/events`, { method: 'POST', body });
    expect(await response.json()).toEqual({ accepted: events.length, rejected: [] });
  }

  async function query(sql: string): Promise<unknown[]> {
    await client.settle();
    return client.rows(sql);
  }

  const turn = (episode: string, fields: object = {}): object[] => [
    inference(episode),
    signal('follow_up', episode, { text: episode, ...fields }),
  ];
  const verdicts = (conversation: string) =>
    query(
      `SELECT episode_id, value FROM signals WHERE name = 'upset' AND conversation_id = '${conversation}'`,
    );
  const awaitVerdict = (conversation: string) =>
    eventually(async () =>
      expect(await verdicts(conversation)).toEqual([{ episode_id: conversation, value: 0.75 }]),
    );
  const reward = (episode: string) =>
    query(`SELECT reward FROM episodes WHERE episode_id = '${episode}'`);
  const metrics = async () => (await fetch(`${pipeline.url}/metrics`)).text();

  it('pays for a verdict, once, though the follow-up came twice', async () => {
    await send(...turn('paid'), ...turn('paid'));
    await awaitVerdict('paid');
    await send(signal('close', 'paid'));
    expect(await reward('paid')).toEqual([{ reward: -1.5 }]);
    expect(model.requests[0]).toMatchObject({
      path: '/v1/chat/completions',
      headers: { authorization: `Bearer ${KEY}` },
      body: { model: 'small', temperature: 0 },
    });
  });

  it('leaves the classifier at work, which counts by model', async () => {
    await send(...turn('counted'));
    await awaitVerdict('counted');
    expect(await metrics()).toMatch(/^onpolicy_follow_ups_scored_total\{model="small"\} [1-9]/m);
    expect(await metrics()).toContain('onpolicy_follow_ups_scored_total{model="encoder"} 0');
  });

  it('finds the episode of a follow-up that names none, after the next has begun', async () => {
    const next = inference('next', { conversation_id: 'first' });
    await send(...turn('first', { episode_id: null }), next);
    await awaitVerdict('first');
    await send(signal('close', 'first', { episode_id: null }));
    expect(await reward('first')).toEqual([{ reward: -1.5 }]);
    expect(await reward('next')).toEqual([{ reward: -0.5 }]);
  });

  it('never asks about a private follow-up, or one without text', async () => {
    const asked = model.requests.length;
    const scored = turn('scored', { text: null, dissatisfied: 1 });
    await send(...turn('secret', { private: true }), ...scored, ...turn('open'));
    await awaitVerdict('open');
    expect(model.requests.slice(asked).map(({ message }) => message)).toEqual(['open']);
  });

  it('counts an answer that it cannot read, and posts nothing', async () => {
    replies.set('vague', 'It depends.');
    await send(...turn('vague'));
    await eventually(async () =>
      expect(await metrics()).toContain('judge_follow_ups_total{outcome="unparseable"} 1'),
    );
    expect(await verdicts('vague')).toEqual([]);
  });

  it('rewards through an outage, logs no key, and keeps the late verdict', async () => {
    replies.set('outage', { status: 401, body: `{"error": {"message": "${KEY} is wrong"}}` });
    await send(...turn('outage'), signal('close', 'outage'));
    await eventually(() => expect(logged.join()).toContain('answered 401; check judge.api_key'));
    expect(await reward('outage')).toEqual([{ reward: -0.5 }]);
    expect((await fetch(`${pipeline.url}/ready`)).status).toBe(200);

    replies.delete('outage');
    await awaitVerdict('outage');
    expect(await metrics()).toContain('stray_events_total{outcome="late"} 1');
    expect(await reward('outage')).toEqual([{ reward: -0.5 }]);
    expect(logged.join()).not.toContain(KEY);
  });

  it('settles, and then stops, while the model hangs', async () => {
    replies.set('hang', new Promise(() => undefined));
    await send(...turn('hang'), signal('close', 'hang'));
    await eventually(() => expect(model.timesAsked('hang')).toBe(1));
    expect(await reward('hang')).toEqual([{ reward: -0.5 }]);
  });
});

it('a judge alone needs its settings', async () => {
  await expect(runPipeline({}, ['judge'])).rejects.toThrow('set judge.url and judge.model');
});

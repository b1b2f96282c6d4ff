import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it, jest } from '@jest/globals';
import OpenAI from 'openai';
import { pino } from 'pino';
import { loadConfig } from '../libs/config/load.js';
import { checkModel } from '../libs/doctor/model.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { eventOf } from '../libs/log/usage.js';
import { Onpolicy } from '../libs/sdk/index.js';
import { startSampler } from '../services/sampler/sampler.js';
import { DocExamples } from './doc-examples.js';
import { signal } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { scriptedModel } from './scripted-model.js';
import { event, refuse, standIn } from './stand-in-server.js';

const CALL = ['<tool_call>', '{"name": "read", "arguments": {"path": 1}}', '</tool_call>'];
const model = await scriptedModel(['Let me look.', ...CALL]);
const logger = pino({ enabled: false });
const sampler = await startSampler({ modelDir: model.dir, port: 0, logger });
const tiny = await startSampler({ modelDir: TINY_CODE, port: 0, logger });

// As the page's reader would: with nothing but the address of a server.
const page = new DocExamples('docs/proxy.md');
expect(page.config('url:').policies.get('default')!.mode).toBe('observe');
expect(page.config('whole_prompts:').policies.get('default')!.whole_prompts).toBe(true);
const explore = page.config('explore:').policies.get('tab')!.explore;
const pipeline = await runPipeline({
  model: { url: sampler.url },
  policies: { greedy: { reward: 'tab' }, exploring: { explore: { ...explore, share: 1 } } },
});
afterAll(async () => {
  await pipeline.stop();
  await Promise.all([sampler.stop(), tiny.stop()]);
});

const { url } = pipeline;
const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'none', maxRetries: 0 });
const direct = new OpenAI({ baseURL: `${sampler.url}/v1`, apiKey: 'none' });
const inferencesOf = (user: string) =>
  pipeline.query(`SELECT * FROM inferences WHERE user_id = '${user}' ORDER BY at, episode_id`);

describe("OpenAI's client for Node", () => {
  it.each([false, true])(
    'completes text, and its exact tokens are kept; stream: %s',
    async (stream) => {
      // So hot that the two choices differ.
      const sampling = { max_tokens: 4, temperature: 9, seed: 3 };
      const request = { ...sampling, prompt: 'return', n: 2, user: `text-${stream}` };
      const texts = ['', ''];
      const replies = stream
        ? await client.completions.create({ ...request, model: 'tab', stream })
        : [await client.completions.create({ ...request, model: 'tab' })];
      for await (const reply of replies) {
        expect(JSON.stringify(reply)).not.toMatch(/token_ids|token_logprobs/);
        for (const { index, text } of reply.choices) texts[index] += text;
      }
      const disclosing = { ...request, model: model.name, logprobs: 0, return_token_ids: true };
      const { choices } = await direct.completions.create(disclosing);
      expect(texts).toEqual(choices.map(({ text }) => text));
      expect(texts[0]).not.toBe(texts[1]);
      expect(await inferencesOf(request.user)).toMatchObject(
        choices.map((choice) => ({
          ...{ policy: 'tab', checkpoint: 'base', sampling, logprobs_mode: 'processed' },
          untrainable: null,
          prompt_tokens: Reflect.get(choice, 'prompt_token_ids'),
          completion_tokens: Reflect.get(choice, 'token_ids'),
          logprobs: choice.logprobs!.token_logprobs!.map((logprob) => expect.closeTo(logprob, 4)),
        })),
      );
    },
  );

  it('runs a tool loop, whose invalid call and follow-up are scored', async () => {
    const parameters = { properties: { path: { type: 'string' } } };
    const tools = [{ type: 'function' as const, function: { name: 'read', parameters } }];
    const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: 'fix it' }];
    const request = { model: 'default', user: 'agent', messages, tools };
    const { message } = (await client.chat.completions.stream(request).finalChatCompletion())
      .choices[0]!;
    messages.push(message, {
      role: 'tool',
      tool_call_id: message.tool_calls![0]!.id,
      content: '?',
    });
    const second = await client.chat.completions.create({ ...request, max_tokens: 1 });
    messages.push(second.choices[0]!.message, { role: 'user', content: 'No, that is wrong.' });
    const { response } = await client.chat.completions
      .create({ ...request, max_tokens: 1 })
      .withResponse();

    const conversation_id = response.headers.get('x-onpolicy-conversation')!;
    await pipeline.client.send([{ type: 'close', id: 'end', conversation_id }]);
    const sql = `SELECT length(inference_ids) AS calls, invalid_tool_calls, dissatisfied > 0.5 AS cross, status
                 FROM episodes WHERE user_id = 'agent' ORDER BY calls DESC`;
    expect(await pipeline.query(sql)).toEqual([
      { calls: 2, invalid_tool_calls: 1, cross: 1, status: 'ready' },
      { calls: 1, invalid_tool_calls: 0, cross: null, status: 'ready' },
    ]);
  });

  it('lists the policies', async () => {
    expect((await client.models.list()).data.map(({ id }) => id)).toContain('tab');
    expect((await client.models.retrieve('tab')).id).toBe('tab');
  });
});

it.each([
  [{ model: 'tabs' }, 404, /did you mean .*tab/],
  [{ model: undefined }, 400, /model: is required/],
  [{ n: 0 }, 400, /n: must be an integer/],
  [{ messages: [null] }, 400, /messages\[0\]: must be an object/],
  [{ temperature: 'hot' }, 400, /temperature/],
])('refuses %j', async (change, status, message) => {
  const request = { model: 'default', messages: [{ role: 'user', content: 'hi' }], ...change };
  const response = await pipeline.post('/v1/chat/completions', request);
  expect([response.status, await response.text()]).toEqual([
    status,
    expect.stringMatching(message),
  ]);
});

it("keeps the SDK's private episode private, and refuses a mark that it cannot read", async () => {
  const onpolicy = new Onpolicy({ url });
  const { headers } = onpolicy.episode({ user_id: 'shy', private: true });
  const request = { model: 'tab', prompt: 'secret', max_tokens: 1 };
  await client.completions.create(request, { headers });
  expect(await inferencesOf('shy')).toMatchObject([{ prompt_text: null, prompt_tokens: [] }]);
  const unclear = { headers: { 'x-onpolicy-private': 'yes' } };
  await expect(client.completions.create(request, unclear)).rejects.toThrow(/true or false/);
  await onpolicy.close();
});

it('answers while the log hangs and fails, and excludes the episode that lost its last call', async () => {
  const headers = { 'x-onpolicy-episode': 'outage' };
  const ask = () =>
    client.completions.create({ model: 'tab', prompt: 'a', max_tokens: 1 }, { headers });
  await ask();
  await pipeline.client.settle();
  let fail!: (error: Error) => void;
  const outage = new Promise<void>((_resolve, reject) => (fail = reject));
  const append = jest.spyOn(LmdbLog.prototype, 'append').mockReturnValue(outage);
  expect((await ask()).choices[0]!.text).toBe('Let me look.');
  fail(new Error('the disk is full'));
  await eventually(async () =>
    expect((await pipeline.client.status()).unrecorded_inferences).toBe(1),
  );
  append.mockRestore();
  await pipeline.client.send([signal('close', 'outage')]);
  expect(
    await pipeline.query("SELECT excluded_reason FROM episodes WHERE episode_id = 'outage'"),
  ).toEqual([{ excluded_reason: 'lost_call' }]);
});

it("runs the page's examples, where status warns of greedy traffic", async () => {
  for (const policy of ['greedy', 'exploring']) {
    const request = { model: policy, prompt: 'a', temperature: 0, max_tokens: 1, n: 10 };
    const headers = { 'x-onpolicy-conversation': policy };
    await client.completions.create(request, { headers });
    await pipeline.client.send([{ type: 'close', id: 'end', conversation_id: policy }]);
  }
  expect(await page.run("from 'openai'", { url })).toContain('Let me look.');
  expect(await pipeline.query("SELECT outcome FROM signals WHERE type = 'suggestion'")).toEqual([
    { outcome: 'accepted' },
  ]);
  expect((await page.run('onpolicy status', { url })).match(/^warning.*/gm)).toEqual([
    expect.stringMatching(/greedy: only 0 of its last 10 .*greedy_sampling.*explore\.share/),
  ]);
  expect(await page.run('onpolicy doctor', { url })).toMatch(/ok +model tokens/);
  // proxy.models.spec.ts runs the one in Python.
  expect(page.unrun()).toEqual([expect.stringMatching(/^python/)]);
});

it('records a stream that its client leaves, and one that a stop cuts off', async () => {
  const closings: Promise<unknown>[] = [];
  const server = await standIn('vllm', (_, response) => {
    response.write(event({ choices: [{ index: 0, text: 'a' }] }));
    closings.push(once(response, 'close'));
  });
  const gateway = await runPipeline({ model: { url: server.url } }, ['gateway']);
  const { completions } = new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: 'none' });
  const ask = (user: string) =>
    completions.create({ model: 'tab', prompt: 'p', stream: true, user });
  (await ask('leaves')).controller.abort();
  await closings[0];
  const stays = (await ask('stays'))[Symbol.asyncIterator]();
  await stays.next();
  await Promise.all([gateway.stop(), expect(stays.next()).rejects.toThrow(/stopping/)]);

  const log = await LmdbLog.open({ folder: join(gateway.data, 'log') });
  expect((await log.read('usage', 0, 0)).map(eventOf)).toMatchObject([
    { user_id: 'leaves', finish_reason: 'cancelled' },
    { user_id: 'stays', finish_reason: 'error', completion_text: 'a' },
  ]);
  await log.close();
});

describe('doctor', () => {
  const examine = async (settings: object, mode: 'observe' | 'release', data = scratchFolder()) => {
    const flags = { data, model: { source: TINY_CODE, ...settings }, policies: { tab: { mode } } };
    const findings = await checkModel(loadConfig({ flags }));
    return findings.map(({ level, subject, message }) => `${level} ${subject}: ${message}`);
  };

  it('loads an adapter, and leaves nothing behind', async () => {
    const data = scratchFolder();
    mkdirSync(join(data, 'artifacts'));
    expect((await examine({ url: tiny.url }, 'release', data)).slice(1)).toEqual([
      'ok model tokens: it returns token ids and logprobs',
      'ok model logprobs: processed',
      expect.stringMatching(/^ok model adapters: it loaded an adapter/),
    ]);
    expect(readdirSync(join(data, 'artifacts'))).toEqual([]);
    expect(await (await fetch(`${tiny.url}/v1/models`)).json()).toMatchObject({ data: [{}] });
  });

  it('sees that logprobs are not what they would be recorded as', async () => {
    expect(await examine({ url: tiny.url, dialect: 'vllm' }, 'release')).toContainEqual(
      expect.stringMatching(/^error model logprobs: .*set model.logprobs_mode to processed/),
    );
  });

  it.each([
    ['observe', 'warning'],
    ['release', 'error'],
  ] as const)('takes a server with no ids or adapters, in mode %s, as: %s', async (mode, level) => {
    const server = await standIn('vllm', (_, response, path) =>
      path.includes('lora') ? refuse(response, 404, {}) : { choices: [{ text: 'a' }] },
    );
    expect((await examine({ url: server.url, name: 'coder' }, mode)).slice(1)).toEqual([
      expect.stringMatching(`^${level} model tokens: its reply lacks the prompt's token ids`),
      expect.stringMatching(`^${level} model adapters: .*VLLM_ALLOW_RUNTIME_LORA_UPDATING`),
    ]);
    expect(await examine({ url: server.url }, mode)).toEqual([
      expect.stringMatching(/^error model: .* serves coder: have it serve tiny-code/),
    ]);
  });
});

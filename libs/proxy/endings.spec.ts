import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import OpenAI from 'openai';
import { freePorts } from '../../infra/free-ports.js';
import { eventually } from '../../test/eventually.js';
import { bareProxy, chunksOf, event, refuse, standIn } from '../../test/stand-in-server.js';
import { conceal } from '../errors/secrets.js';

const messages = [{ role: 'user' as const, content: 'hi' }];
const piece = (content: string) =>
  event({
    prompt_token_ids: [1],
    choices: [
      { index: 0, delta: { content }, token_ids: [7], logprobs: { content: [{ logprob: -1 }] } },
    ],
  });

/** A stream that has begun, and that the test goes on writing. */
async function heldStream(body: object = { messages }, init: RequestInit = {}, timeout = '10m') {
  let upstream!: ServerResponse;
  const { url } = await standIn('vllm', (_, response) => {
    (upstream = response).writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  });
  const proxy = await bareProxy({ model: { url, timeout } });
  const response = await proxy.post({ ...body, stream: true }, init);
  return { ...proxy, upstream, response };
}

describe('a stream', () => {
  it('gives its headers and each chunk before the next exists, however it is cut', async () => {
    const headers = { 'x-onpolicy-episode': Buffer.from('é1').toString('latin1') };
    const { upstream, response, events } = await heldStream({ messages }, { headers });
    expect(response.headers.get('x-onpolicy-episode')).toBe(headers['x-onpolicy-episode']);
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    upstream.write(': ping\r\n\r\n');
    expect((await reader.read()).value).toBe(': ping\n\n');
    const bytes = Buffer.from(piece('日'));
    upstream.write(bytes.subarray(0, bytes.indexOf('日') + 1));
    await sleep(10);
    upstream.write(bytes.subarray(bytes.indexOf('日') + 1));
    expect((await reader.read()).value).toContain('"content":"日"');
    upstream.end('data: [DONE]');
    expect((await reader.read()).value).toBe('data: [DONE]\n\n');
    expect(events).toMatchObject([{ episode_id: 'é1', completion_text: '日' }]);
  });

  it("does not show the client a key that the server's error quotes", async () => {
    conceal(['sk-streamed']);
    const { upstream, response } = await heldStream();
    upstream.end(event({ error: { message: 'bad sk-streamed' } }));
    expect(await response.text()).toContain('"message":"bad ***"');
  });

  it('is read no faster than its client reads', async () => {
    const { upstream, response, clients } = await heldStream();
    const [chunk, count] = [piece('x'.repeat(2 ** 16)), 512];
    for (let i = 0; i < count; i++) upstream.write(chunk);
    upstream.end('data: [DONE]\n\n');
    await eventually(() => expect(clients[0]!.writableNeedDrain).toBe(true));
    await sleep(300);
    expect(clients[0]!.writableLength).toBeLessThan(2 ** 20);
    expect(await chunksOf(response)).toHaveLength(count);
  });

  it('is given up when its client stops reading', async () => {
    const { upstream, events } = await heldStream({ messages }, {}, '2s');
    for (let i = 0; i < 512; i++) upstream.write(piece('x'.repeat(2 ** 16)));
    await once(upstream, 'close');
    await eventually(() => expect(events).toMatchObject([{ finish_reason: 'cancelled' }]));
  });

  it.each([
    [{ messages }, null],
    [{ prompt: 'p' }, 'cancelled'],
  ])('of %j that is cancelled is recorded so, and stops the server', async (body, untrainable) => {
    const { upstream, response, events } = await heldStream(body);
    const reader = response.body!.getReader();
    upstream.write(piece('a'));
    await reader.read();
    await Promise.all([once(upstream, 'close'), reader.cancel()]);
    await eventually(() =>
      expect(events).toMatchObject([
        { finish_reason: 'cancelled', completion_tokens: [7], logprobs: [-1], untrainable },
      ]),
    );
  });

  it.each<[string, (held: Awaited<ReturnType<typeof heldStream>>) => unknown, RegExp]>([
    ['an error', ({ upstream }) => upstream.end(event({ error: { message: 'OOM' } })), /^OOM$/],
    ['an early end', ({ upstream }) => upstream.end(), /before the answer was whole/],
    ['a broken connection', ({ upstream }) => upstream.destroy(), /model server failed/],
    ['what is not JSON', ({ upstream }) => upstream.end('data: {\n\n'), /model server failed/],
    ["the gateway's stop", ({ proxy }) => proxy.stop(), /stopping/],
  ])('tells its client of %s, and records it', async (_, fail, message) => {
    const held = await heldStream();
    await fail(held);
    expect(await chunksOf(held.response)).toMatchObject([
      { error: { message: expect.stringMatching(message) } },
    ]);
    expect(held.events).toMatchObject([{ finish_reason: 'error', untrainable: 'upstream_error' }]);
  });
});

describe('a call that fails', () => {
  it.each([
    [
      400,
      { error: { message: 'too long', code: 'context' } },
      { message: 'too long', code: 'context' },
    ],
    [
      400,
      { object: 'error', message: 'flat', type: 'BadRequest' },
      { message: 'flat', type: 'BadRequest' },
    ],
    [401, { error: 'Unauthorized' }, { message: 'Unauthorized', type: 'invalid_request_error' }],
    [429, { detail: 'slow down' }, { message: 'slow down' }],
    [502, '<h1>Bad</h1>', { message: 'the model server answered 502: <h1>Bad</h1>' }],
  ])("with %d and %j comes in OpenAI's form, and is recorded", async (status, body, error) => {
    const { url } = await standIn('vllm', (_, response) => refuse(response, status, body));
    const proxy = await bareProxy({ model: { url } });
    const { chat } = new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey: 'none', maxRetries: 0 });
    const call = chat.completions.create({ model: 'default', messages, stream: true });
    await expect(call).rejects.toMatchObject({ status, error });
    expect(proxy.events).toMatchObject([
      { finish_reason: 'error', attributes: { error_status: String(status) } },
    ]);
  });

  it("does not show the client the server's key", async () => {
    const { url } = await standIn('vllm', (_, response) => refuse(response, 401, 'bad sk-secret'));
    const { post } = await bareProxy({ model: { url, api_key: 'sk-secret' } });
    expect(await (await post({ messages })).text()).toContain('bad ***');
    await expect(bareProxy({ model: { url: 'http://a:b@127.0.0.1' } })).rejects.toThrow(/api_key/);
  });

  it('because the server is down is a 503 that names its episode', async () => {
    const [port] = await freePorts(1);
    const { post, events } = await bareProxy({ model: { url: `http://127.0.0.1:${port}` } });
    const { status, headers } = await post({ messages });
    expect([status, headers.get('retry-after')]).toEqual([503, '1']);
    expect(events).toMatchObject([
      { episode_id: headers.get('x-onpolicy-episode'), untrainable: 'upstream_error' },
    ]);
  });

  it('because its client left first is recorded as cancelled', async () => {
    const leave = new AbortController();
    const { url } = await standIn('vllm', () => leave.abort());
    const { post, events } = await bareProxy({ model: { url } });
    await expect(post({ messages }, { signal: leave.signal })).rejects.toThrow();
    await eventually(() =>
      expect(events).toMatchObject([{ finish_reason: 'cancelled', untrainable: 'cancelled' }]),
    );
  });
});

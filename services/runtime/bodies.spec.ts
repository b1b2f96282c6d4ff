import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { PassThrough, type Writable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { signal } from '../../test/events.js';
import { eventually } from '../../test/eventually.js';
import { runPipeline, type RunningPipeline } from '../../test/running-pipeline.js';
import { BodyBudget, collect } from './bodies.js';

const MIB = 2 ** 20;
const padded = (bytes: number) => JSON.stringify(signal('close', 'a')).padEnd(bytes);

let pipeline: RunningPipeline;
beforeAll(async () => void (pipeline = await runPipeline({}, ['gateway'])));
afterAll(() => pipeline.stop());

const post = (body: string | Buffer, path = '/v1/events') =>
  fetch(pipeline.url + path, { method: 'POST', body });

async function write(stream: Writable, text: string) {
  await new Promise((resolve) => stream.write(text, resolve));
  // The gateway shares this event loop, so it has read the socket dry after a few turns.
  for (let turn = 0; turn < 50; turn++) await setImmediate();
}

/** A request that has sent this much, and then waits. */
async function begin(bytes: number) {
  const sending = request(`${pipeline.url}/v1/events`, { method: 'POST' }).on('error', () => {});
  await write(sending, padded(bytes));
  return sending;
}

describe('a route that holds 128 MiB of bodies', () => {
  it('refuses more with 429, spares other routes, and has room once senders end or leave', async () => {
    const held = [];
    for (let index = 0; index < 8; index++) held.push(await begin(15 * MIB));
    for (const body of [padded(16 * MIB), gzipSync(padded(16 * MIB))]) {
      const refused = await post(body);
      expect([refused.status, refused.headers.get('retry-after')]).toEqual([429, '1']);
    }
    expect((await post(padded(100))).status).toBe(202);
    expect((await post('SELECT 1'.padEnd(1000), '/sql')).status).toBe(200);

    const [reply] = await once(held.pop()!.end(), 'response');
    expect(reply.resume().statusCode).toBe(202);
    for (const sending of held) sending.destroy();
    await eventually(async () => {
      const replies = await Promise.all(held.map(() => post(padded(16 * MIB))));
      expect(replies.map(({ status }) => status)).toEqual(held.map(() => 202));
    });
  });

  it('has room again when a connection dies with a request queued behind another', async () => {
    const body = padded(15 * MIB);
    const head = 'HTTP/1.1\r\nhost: localhost\r\n';
    const sockets = Array.from({ length: 8 }, () =>
      connect(Number(new URL(pipeline.url).port), '127.0.0.1'),
    );
    for (const socket of sockets) {
      socket.write(`GET /v1/rewards?wait=60 ${head}\r\n`);
      await write(socket, `POST /v1/events ${head}content-length: ${body.length}\r\n\r\n${body}`);
    }
    expect((await post(body)).status).toBe(429);
    for (const socket of sockets) socket.destroy();
    await eventually(async () => expect((await post(body)).status).toBe(202));
  });

  it('gives up on a body that stops coming', async () => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate', 'performance', 'Date'] });
    try {
      const collecting = collect(new PassThrough(), new BodyBudget(MIB).share());
      jest.advanceTimersByTime(60_000);
      await expect(collecting).rejects.toMatchObject({ status: 408 });
    } finally {
      jest.useRealTimers();
    }
  });

  it('refuses a body past 32 MiB whose length was not declared', async () => {
    const sending = await begin(32 * MIB);
    const [reply] = await once(sending.end(' '), 'response');
    expect(reply.resume().statusCode).toBe(413);
  });
});

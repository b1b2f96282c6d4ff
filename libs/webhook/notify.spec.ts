import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { eventually } from '../../test/eventually.js';
import { scratchFolder } from '../../test/scratch.js';
import { loadConfig } from '../config/load.js';
import { LmdbLog } from '../log/lmdb-log.js';
import { toMessage } from '../log/topics.js';
import { notify, WEBHOOK } from './notify.js';
import { webhookSettings } from './settings.js';

let log: LmdbLog;
let status: number;
let posts: { body: string; signature: unknown }[];
let attempts: string[];

const server = createServer((request, response) => {
  void text(request).then((body) => {
    posts.push({ body, signature: request.headers['x-onpolicy-signature'] });
    response.writeHead(status, { location: '/elsewhere' }).end();
  });
});

beforeEach(async () => {
  [status, posts, attempts] = [200, [], []];
  log = await LmdbLog.open({ folder: scratchFolder() });
  await once(server.listen(0, '127.0.0.1'), 'listening');
});
afterEach(async () => {
  server.close().closeAllConnections();
  await log.close();
});

const halt = (reason: string) =>
  log.append([
    toMessage({ type: 'training_halted', policy: 'tab', checkpoint: null, reason, examples: [] }),
  ]);

/** Runs the webhook from before `work` until it has made these attempts. */
async function during(work: () => Promise<unknown>, wanted: string[], more: object = {}) {
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/hush`;
  const stop = new AbortController();
  const firstOffset = (await log.extents('checkpoints'))[0]!.end;
  attempts = [];
  const running = log.consume(WEBHOOK, stop.signal, (claim) =>
    notify(claim, {
      settings: webhookSettings.parse({ url, ...more }),
      firstOffset,
      now: () => Date.now() + 1,
      onAttempt: (outcome, event, fault) =>
        attempts.push(
          [outcome, 'reason' in event && event.reason, fault].filter(Boolean).join(' '),
        ),
    }),
  );
  await work();
  await eventually(() => expect([...new Set(attempts)]).toEqual(wanted));
  stop.abort();
  await running.catch(() => undefined);
}

it('posts the wanted events from its first start on, signed and in words', async () => {
  await halt('old');
  const failure = { type: 'training_failed', policy: 'tab', batch_id: 'b', reason: 'r' } as const;
  await during(() => log.append([toMessage(failure)]).then(() => halt('new')), ['delivered new'], {
    secret: 'key',
  });
  const [{ body, signature }] = posts as [(typeof posts)[number]];
  expect(JSON.parse(body)).toMatchObject({
    type: 'training_halted',
    position: 2,
    text: 'The training of tab is halted until `onpolicy resume --policy tab`. Reason: new',
  });
  expect(signature).toBe(`sha256=${createHmac('sha256', 'key').update(body).digest('hex')}`);
});

it("keeps the log's very first event through a failure and a restart, and sends it no more once taken", async () => {
  status = 302;
  await during(() => halt('first'), ['failed first answered 302']);
  await halt('while down');
  const recover = async () => {
    await eventually(() => expect(attempts).not.toEqual([]));
    status = 204;
  };
  await during(recover, ['failed first answered 302', 'delivered first', 'delivered while down']);
  await during(() => halt('last'), ['delivered last']);
});

it('goes on after an event that is never taken', async () => {
  status = 400;
  await during(
    () => halt('a').then(() => halt('b')),
    ['given_up a answered 400', 'given_up b answered 400'],
    { give_up_after: '1ms' },
  );
});

it.each([{ url: 'ftp://host/hush' }, { url: 'https://me:hush@host/' }])(
  'refuses %j without repeating it',
  (webhook) => {
    expect(() => loadConfig({ flags: { webhook } })).toThrow(/^(?!.*hush).*webhook\.url/s);
  },
);

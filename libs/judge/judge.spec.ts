import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, it } from '@jest/globals';
import { startChatServer, type ChatReply, type ChatServer } from '../../test/chat-server.js';
import { signal } from '../../test/events.js';
import { eventually } from '../../test/eventually.js';
import { scratchFolder } from '../../test/scratch.js';
import { parseEvent } from '../events/input.js';
import { hashOf } from '../forgetting/hashes.js';
import { LmdbLog } from '../log/lmdb-log.js';
import { toMessage } from '../log/topics.js';
import { eventOf } from '../log/usage.js';
import type { FollowUp } from '../records/types.js';
import { chatUrl } from './chat.js';
import { Judge } from './judge.js';
import { JUDGE, judgePartition } from './judging.js';
import { judgeSettings } from './settings.js';

const NEVER = new Promise<never>(() => undefined);
const followUp = (text: string) => parseEvent(signal('follow_up', text, { text })) as FollowUp;

let server: ChatServer;
let stopping: AbortController;

async function judgeOf(reply: Parameters<typeof startChatServer>[0], given: object = {}) {
  server = await startChatServer(reply);
  stopping = new AbortController();
  const settings = judgeSettings.parse({ url: server.url, model: 'm', ...given });
  const failures: { message: string; retryMs: number }[] = [];
  const clock = { now: 0 };
  const judge = new Judge({
    settings,
    now: () => clock.now,
    onFailure: ({ message }, retryMs) => failures.push({ message, retryMs }),
  });
  const assess = (text: string) => judge.assess(followUp(text), 0, stopping.signal);
  return { judge, settings, failures, clock, assess };
}

async function stop(): Promise<void> {
  stopping.abort();
  await server.stop();
}

it.each([
  ['http://127.0.0.1:8000', '/v1/chat/completions'],
  ['http://127.0.0.1/api/v1/', '/api/v1/chat/completions'],
  ['http://127.0.0.1/d/chat/completions?api-version=1', '/d/chat/completions?api-version=1'],
])('the address %s is asked at %s', (given, expected) => {
  const { pathname, search } = chatUrl(given);
  expect(pathname + search).toBe(expected);
});

describe('Judge', () => {
  afterEach(stop);

  it('asks no more at once than its concurrency', async () => {
    let [open, most] = [0, 0];
    const reply = async (message: string): Promise<string> => {
      most = Math.max(most, ++open);
      await eventually(() => expect(most).toBeGreaterThanOrEqual(3));
      await sleep(10);
      open--;
      return message;
    };
    const { assess } = await judgeOf(reply, { concurrency: 3 });
    const values = Array.from({ length: 10 }, (_, n) => n / 10);
    expect(await Promise.all(values.map((value) => assess(String(value))))).toEqual(values);
    expect(most).toBe(3);
  });

  it('waits longer after each failure, or as long as it is told', async () => {
    const replies: ChatReply[] = [
      { status: 429, headers: { 'retry-after': '1' } },
      { status: 200, body: '<html>' },
      { status: 307, headers: { location: '/elsewhere' } },
      '0.5',
    ];
    const { assess, failures } = await judgeOf(() => replies.shift()!, { concurrency: 1 });
    expect(await assess('a')).toBe(0.5);
    expect(failures.map(({ message }) => message)).toEqual([
      'answered 429',
      'did not answer with a chat completion; check judge.url',
      'answered 307',
    ]);
    expect(failures[0]!.retryMs).toBe(1000);
    expect(failures[2]!.retryMs).toBeGreaterThan(failures[1]!.retryMs);
    expect(new Set(server.requests.map(({ path }) => path)).size).toBe(1);
  });

  it('gives up on a silent model once the follow-up is too old', async () => {
    const given = { timeout: '50ms', give_up_after: '1m' };
    const { assess, failures, clock } = await judgeOf(() => NEVER, given);
    const verdict = assess('a');
    await eventually(() => expect(failures[0]?.message).toBe('did not answer in 50ms'));
    clock.now = 60_001;
    expect(await verdict).toBe('expired');
  });

  it('drops a follow-up that fails while others are answered', async () => {
    const reply = (message: string): ChatReply => (message === 'bad' ? { status: 400 } : '0');
    const { assess } = await judgeOf(reply, { concurrency: 1 });
    const verdict = assess('bad');
    for (let n = 0; n < 5; n++) expect(await assess('good')).toBe(0);
    expect(await verdict).toBe('failed');
  });
});

describe('judgePartition', () => {
  afterEach(stop);

  async function judging(reply: Parameters<typeof startChatServer>[0], texts: string[]) {
    const { judge, settings, clock } = await judgeOf(reply);
    const log = await LmdbLog.open({ folder: join(scratchFolder(), 'log'), now: () => clock.now });
    await log.append(texts.map((text) => toMessage(followUp(text))));
    const runUntil = async (check: () => Promise<void> | void): Promise<void> => {
      const run = new AbortController();
      const running = log.consume(JUDGE, run.signal, (claim) =>
        judgePartition(claim, { log, judge, settings, onOutcome: () => undefined }),
      );
      await eventually(check);
      run.abort();
      await running;
    };
    const verdicts = async () =>
      (await log.read('usage', 0, 0)).map(eventOf).filter(({ type }) => type === 'feedback');
    return { log, clock, runUntil, verdicts };
  }

  it('passes a slow follow-up, and after a restart repeats verdicts under their ids', async () => {
    let isSlow = true;
    const reply = (message: string) => (isSlow && message === 'slow' ? NEVER : '1');
    const { log, runUntil, verdicts } = await judging(reply, ['slow', 'quick']);
    await runUntil(async () => expect(await verdicts()).toHaveLength(1));
    isSlow = false;
    await runUntil(async () => expect((await log.position(JUDGE, 0)).offset).toBe(5));
    expect(await verdicts()).toHaveLength(3);
    expect(new Set((await verdicts()).map(({ id }) => id)).size).toBe(2);
    await log.close();
  });

  it('works through more follow-ups than it holds at once', async () => {
    const texts = Array.from({ length: 300 }, (_, n) => `message ${n}`);
    const { log, runUntil, verdicts } = await judging(() => '0', texts);
    await runUntil(async () => expect(await verdicts()).toHaveLength(300));
    expect(server.requests).toHaveLength(300);
    await log.close();
  });

  it('shows its model nothing of a conversation that was forgotten', async () => {
    const { log, runUntil, verdicts } = await judging(() => '0', ['forgotten', 'kept']);
    await log.append([
      toMessage({
        ...{ type: 'tombstone', policy: '', reason: '', requested_at: 0, at: 0, batches: [] },
        subject: hashOf('user', 'ana'),
        hashes: [hashOf('conversation', followUp('forgotten').conversation_id)],
      }),
    ]);
    await runUntil(async () => expect((await log.position(JUDGE, 0)).offset).toBe(3));
    expect(server.requests).toHaveLength(1);
    expect(await verdicts()).toMatchObject([{ conversation_id: followUp('kept').conversation_id }]);
    await log.close();
  });

  it('does not hold back retention', async () => {
    const { log, clock, runUntil } = await judging(() => NEVER, ['a']);
    await runUntil(() => expect(server.requests).toHaveLength(1));
    clock.now = 2000;
    expect(await log.expire(1000)).toBe(1);
    await log.close();
  });
});

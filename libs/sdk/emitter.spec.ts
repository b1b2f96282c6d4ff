import {
  afterAll,
  afterEach,
  beforeAll,
  beforeEach,
  describe,
  expect,
  it,
  jest,
} from '@jest/globals';
import { eventually } from '../../test/eventually.js';
import { startRelay, type Relay } from '../../test/faulty-relay.js';
import { runPipeline, type RunningPipeline } from '../../test/running-pipeline.js';
import { Onpolicy, type OnpolicyError, type OnpolicyEvent, type OnpolicyOptions } from './index.js';
import { backoffMs } from './retry.js';

const NEVER_MS = 1e9;
const LONG = { timeoutMs: 60_000 };

let pipeline: RunningPipeline;
let relay: Relay;
let errors: OnpolicyError[];
let opened: Onpolicy;

function open(options: OnpolicyOptions = {}): Onpolicy {
  const onError = (error: OnpolicyError) => errors.push(error);
  return (opened = new Onpolicy({ url: relay.url, lingerMs: NEVER_MS, onError, ...options }));
}

const event = (value: number, text = ''): OnpolicyEvent => ({
  type: 'feedback',
  conversation_id: 'c',
  episode_id: 'e',
  name: 'n',
  value,
  text,
});
const emitAll = (onpolicy: Onpolicy, ...values: number[]) =>
  values.map((value) => onpolicy.emit(event(value)));
const sent = () =>
  relay.requests.map(({ body }) =>
    body
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line) as Record<string, unknown>),
  );
const batches = () => sent().map((batch) => batch.map(({ value }) => value));
const none = { accepted: 0, rejected: 0, dropped: 0, pending: 0 };

beforeAll(async () => {
  pipeline = await runPipeline({}, ['gateway', 'scorer', 'rewarder']);
});
afterAll(() => pipeline.stop());
beforeEach(async () => {
  relay = await startRelay(pipeline.url);
  errors = [];
});
afterEach(async () => {
  await opened.close({ timeoutMs: 0 });
  jest.restoreAllMocks();
  relay.stop();
});

describe('the emitter', () => {
  it('sends by itself after lingering, or as soon as a batch is full', async () => {
    emitAll(open({ lingerMs: 10 }), 1, 2);
    await eventually(() => expect(opened.counts.accepted).toBe(2));
    emitAll(open({ maxBatchEvents: 2 }), 3, 4, 5, 6);
    await eventually(() => expect(opened.counts.accepted).toBe(4));
    expect(batches()).toEqual([
      [1, 2],
      [3, 4],
      [5, 6],
    ]);
  });

  it('cuts batches by bytes, and sends a large event alone', async () => {
    const onpolicy = open({ maxBatchBytes: 1000 });
    [10, 10, 400, 10].forEach((size, value) => onpolicy.emit(event(value, '東'.repeat(size))));
    expect(await onpolicy.flush(LONG)).toEqual({ ...none, accepted: 4 });
    expect(batches()).toEqual([[0, 1], [2], [3]]);
  });

  it('repeats the same bytes when an answer is lost, so the episode counts each event once', async () => {
    relay.faults = ['cut'];
    const onpolicy = open();
    const episode = onpolicy.episode({ user_id: 'user-1' });
    const inference_id = episode.inference({ checkpoint: 'base' });
    episode.toolCall({ name: 'grep', status: 'invalid', inference_id });
    episode.close();
    expect(await onpolicy.flush(LONG)).toEqual({ ...none, accepted: 3 });
    expect(relay.requests.map(({ body }) => body)).toEqual(Array(2).fill(relay.requests[0]!.body));
    expect(sent()[0]![0]).toMatchObject({ at: expect.any(Number), sequence: 1 });
    await pipeline.client.settle(['scorer', 'rewarder']);
    const { value: page } = await onpolicy.rewards().pages().next();
    expect(page!.records).toMatchObject([
      {
        episode_id: episode.episode_id,
        user_id: 'user-1',
        tool_calls: 1,
        inference_ids: [inference_id],
      },
    ]);
  });

  it.each([
    ['an outage', { status: 503 }],
    ['a refused key', { status: 401 }],
    ["a captive portal's page", { status: 200, body: '<html>' }],
    ['no answer', 'hang'],
  ] as const)('keeps the order through %s', async (_, fault) => {
    relay.faults = [undefined, fault];
    const onpolicy = open({
      maxBatchEvents: 2,
      ...(fault === 'hang' && { requestTimeoutMs: 1000 }),
    });
    emitAll(onpolicy, 1, 2, 3, 4, 5);
    expect(await onpolicy.flush(LONG)).toEqual({ ...none, accepted: 5 });
    expect([...new Set(batches().flat())]).toEqual([1, 2, 3, 4, 5]);
    expect(batches().filter(([first]) => first === 3).length).toBeGreaterThan(1);
    expect(errors[0]).toMatchObject({ code: 'request_failed' });
  });

  it('waits for Retry-After, even when it is flushed again', async () => {
    relay.faults = [{ status: 429, headers: { 'retry-after': '1' } }];
    emitAll(open({ lingerMs: 0 }), 1);
    await eventually(() => expect(errors).toMatchObject([{ status: 429, retryAfterMs: 1000 }]));
    expect(await opened.flush(LONG)).toEqual({ ...none, accepted: 1 });
    expect(relay.requests[1]!.at - relay.requests[0]!.at).toBeGreaterThan(990);
  });

  it('backs off twice as long each time, by up to half less, to at most 10 s', () => {
    const waits = (random: number) => [1, 2, 3, 7, 2000].map((n) => backoffMs(n, () => random));
    expect(waits(1)).toEqual([200, 400, 800, 10_000, 10_000]);
    expect(waits(0)).toEqual([100, 200, 400, 5000, 5000]);
  });

  it('halves a body that is too large, down to the event at fault', async () => {
    relay.rule = ({ body }) => (body.length > 2000 ? { status: 413 } : undefined);
    const onpolicy = open();
    [0, 0, 3000, 0, 0].forEach((size, value) => onpolicy.emit(event(value, 'x'.repeat(size))));
    expect(await onpolicy.flush(LONG)).toEqual({ ...none, accepted: 4, rejected: 1 });
    expect(batches()).toEqual([[0, 1, 2, 3, 4], [0, 1, 2], [0, 1], [2, 3], [2], [3, 4]]);
    expect(errors).toMatchObject([{ code: 'event_rejected', event: { value: 2 } }]);
  });

  it('reports a rejected event with its cause, and does not send it again', async () => {
    const onpolicy = open({ maxBatchEvents: 2 });
    emitAll(onpolicy, 1, NaN, NaN);
    expect(await onpolicy.flush(LONG)).toEqual({ ...none, accepted: 1, rejected: 2 });
    expect(relay.requests).toHaveLength(2);
    const message = 'an event was rejected: value: is required';
    expect(errors).toMatchObject(Array(2).fill({ message, event: { name: 'n' } }));
  });

  it('throws nothing, whatever it is given and whatever onError does', async () => {
    const warn = jest.spyOn(console, 'warn').mockImplementation(() => undefined);
    const circular: Record<string, unknown> = { ...event(1) };
    circular.attributes = circular;
    const onpolicy = open({
      onError(error) {
        errors.push(error);
        onpolicy.emit(null as never);
        throw new Error('a bug');
      },
    });
    for (const bad of [undefined, circular, { ...event(1), episode_id: undefined }]) {
      expect(onpolicy.emit(bad as never)).toBe('');
    }
    expect(errors[2]!.message).toContain('episode_id: is required');
    expect(await onpolicy.flush()).toEqual({ ...none, rejected: 6 });
    expect(warn.mock.calls).toContainEqual(['onpolicy: onError failed: a bug']);
    expect(warn).toHaveBeenCalledTimes(2);
  });

  it("sends an event as it was when emitted, and names an inference's episode", async () => {
    const prompt_tokens = [1];
    const onpolicy = open({ url: `${relay.url}/v1/`, headers: { authorization: 'Bearer k' } });
    const id = onpolicy.emit({
      type: 'inference',
      conversation_id: 'c',
      checkpoint: 'base',
      prompt_tokens,
    });
    prompt_tokens.push(2);
    await onpolicy.flush(LONG);
    expect(sent()).toMatchObject([[{ id, episode_id: id, prompt_tokens: [1] }]]);
    expect(relay.requests).toMatchObject([
      { url: '/v1/events', headers: { authorization: 'Bearer k' } },
    ]);
  });

  it.each([{ maxPendingEvents: 2 }, { maxPendingBytes: 350 }])(
    'drops and counts what exceeds %j, and recovers',
    async (bound) => {
      emitAll(open(bound), 1, 2, 3);
      expect(opened.counts).toEqual({ ...none, pending: 2, dropped: 1 });
      expect(errors).toMatchObject([{ code: 'event_dropped', event: { value: 3 } }]);
      await opened.flush(LONG);
      emitAll(opened, 4, 5);
      expect(await opened.flush(LONG)).toEqual({ ...none, accepted: 4, dropped: 1 });
    },
  );

  it("keeps events past a flush's deadline, and gives them up at a close's", async () => {
    relay.rule = () => 'hang';
    emitAll(open(), 1, 2);
    expect(await opened.flush({ timeoutMs: 20 })).toEqual({ ...none, pending: 2 });
    expect(await opened.close({ timeoutMs: 20 })).toEqual({ ...none, dropped: 2 });
    emitAll(opened, 3);
    expect(errors.map(({ message }) => message)).toEqual([
      '2 events were not acknowledged before the client was closed',
      'an event was dropped: the client is closed',
    ]);
  });

  it.each([
    [{ url: 'localhost:4400' }, 'url: must be an address'],
    [{ lingerMS: 1 }, 'lingerMS: unknown option; did you mean "lingerMs"?'],
    [{ maxBatchEvents: 0 }, 'maxBatchEvents: must be a number from 1'],
    [{ edits: { delaysMs: [NaN] } }, 'edits.delaysMs: must be a number from 0'],
  ])('refuses the options %j', (options, message) => {
    expect(() => open(options)).toThrow(message);
  });
});

describe('an episode', () => {
  it("keeps its user, its attributes and its privacy under an event's own fields", async () => {
    const shared = { user_id: 'user-1', attributes: { a: 1, b: 1 } };
    const episode = open().episode({ ...shared, private: true });
    const unset = { user_id: undefined, sequence: undefined, private: undefined };
    episode.inference({ checkpoint: 'base', ...unset });
    episode.followUp({ text: 'secret', user_id: 'user-2', private: false });
    opened.episode(shared).inference({ checkpoint: 'base', attributes: { b: 2 } });
    await opened.flush(LONG);
    expect(sent()[0]).toMatchObject([
      { user_id: 'user-1', private: true, sequence: 1 },
      { user_id: 'user-2', private: true, text: null },
      { attributes: { a: 1, b: 2 } },
    ]);
  });

  it('has headers that carry any id to the proxy and back', () => {
    const ids = { conversation_id: 'café', episode_id: '東' };
    const { headers } = open().episode({ ...ids, user_id: 'user-1' });
    expect(headers).toMatchObject({
      'x-onpolicy-conversation': 'cafÃ©',
      'x-onpolicy-user': 'user-1',
    });
    expect(opened.episodeOf(new Headers(headers))).toMatchObject(ids);
    expect(opened.episodeOf(headers)).toMatchObject(ids);
    expect(opened.episodeOf(new Headers())).toBeNull();
  });
});

describe('a prompt that repeats an earlier one', () => {
  const prompt_tokens = Array.from({ length: 100 }, (_, at) => at);
  const call = (id: string, more = {}): OnpolicyEvent => ({
    ...{ type: 'inference', id, conversation_id: 'chain', episode_id: 'e', checkpoint: 'base' },
    ...{ prompt_tokens, ...more },
  });
  const parents = () =>
    sent().flatMap((batch) => batch.map(({ id, parent_id }) => [id, parent_id]));

  it('refers to no inference that was dropped or rejected', async () => {
    const onpolicy = open({ maxPendingEvents: 2 });
    for (const id of ['a', 'b', 'dropped']) onpolicy.emit(call(id));
    await onpolicy.flush(LONG);
    onpolicy.emit(call('c'));
    onpolicy.emit(call('rejected', { logprobs: [1] }));
    await onpolicy.flush(LONG);
    onpolicy.emit(call('d'));
    expect(await onpolicy.flush(LONG)).toEqual({ ...none, accepted: 4, rejected: 1, dropped: 1 });
    expect(parents()).toEqual([
      ['a', undefined],
      ['b', 'a'],
      ['c', undefined],
      ['rejected', 'c'],
      ['d', undefined],
    ]);
  });

  it('goes as it was given with wholePrompts', async () => {
    const onpolicy = open({ wholePrompts: true });
    for (const id of ['a', 'b']) onpolicy.emit(call(id, { at: 1 }));
    await onpolicy.flush(LONG);
    expect(sent()).toEqual([[call('a', { at: 1 }), call('b', { at: 1 })]]);
  });
});

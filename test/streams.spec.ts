import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import type { EventInput } from '../libs/events/input.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import type { RewardWithTokens } from '../libs/streams/served.js';
import { TOKEN_LIMITS } from '../libs/streams/tokens.js';
import { completion, inference, signal } from './events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

interface Answer {
  status: number;
  records: RewardWithTokens[];
  cursor: string;
  more: boolean;
  error: { message: string };
}

let pipeline: RunningPipeline;

afterEach(() => void jest.restoreAllMocks());

async function get(path: string, parameters: Record<string, string> = {}): Promise<Answer> {
  const response = await fetch(`${pipeline.url}/v1/${path}?${new URLSearchParams(parameters)}`);
  return { status: response.status, ...((await response.json()) as object) } as Answer;
}

async function send(events: EventInput[]): Promise<void> {
  expect((await pipeline.client.send(events)).rejected).toEqual([]);
}

/** Sends events and waits for their rewards. Gives the cursor that stands before those. */
async function rewarded(events: EventInput[]): Promise<string> {
  const { cursor } = await get('rewards', { from: 'end' });
  await send(events);
  await pipeline.client.settle(['scorer', 'rewarder']);
  return cursor;
}

async function pages(parameters: Record<string, string>): Promise<RewardWithTokens[][]> {
  const { status, records, cursor, more } = await get('rewards', parameters);
  expect(status).toBe(200);
  return [records, ...(more ? await pages({ ...parameters, cursor }) : [])];
}

const idsOf = (records: RewardWithTokens[]): string[] =>
  records.map(({ episode_id }) => episode_id).sort();

describe('GET /v1/rewards', () => {
  beforeAll(async () => {
    pipeline = await runPipeline({ log: { partitions: 3 } });
  });
  afterAll(() => pipeline.stop());

  it("pages through every partition, with or without a policy's filter", async () => {
    const tabs = Array.from({ length: 20 }, (_, index) => `tab-${index}`).sort();
    const events = tabs.flatMap((name) => completion(name, 'accepted'));
    const cursor = await rewarded([...events, inference('agent'), signal('close', 'agent')]);
    const all = await pages({ limit: '4' });
    expect(all.map(({ length }) => length)).toEqual([4, 4, 4, 4, 4, 1]);
    expect(idsOf(all.flat())).toEqual(['agent', ...tabs]);
    const filtered = (await pages({ cursor, limit: '3', policy: 'tab' })).flat();
    expect(idsOf(filtered)).toEqual(tabs);
    expect(filtered[0]).toMatchObject({ type: 'reward', policy: 'tab', reward: 0.75 });
  });

  it('waits for the next reward, or until its time is up', async () => {
    const { cursor, ...idle } = await get('rewards', { from: 'end', wait: '10ms' });
    expect(idle).toEqual({ status: 200, records: [], more: false });
    const waiting = get('rewards', { cursor, from: 'end', wait: '60' });
    await send(completion('awaited', 'rejected'));
    expect(idsOf((await waiting).records)).toEqual(['awaited']);
  });

  it('includes the tokens of the inferences that counted, in their order', async () => {
    const name = 'it\'s "odd" \\ \t é 😀';
    const cursor = await rewarded([
      inference(name, { id: 'z', sampling: { temperature: 0.7, seed: 5 } }),
      inference(name, { id: 'a', prompt_tokens: [1], completion_tokens: [2], logprobs: [-0.1] }),
      inference(name, { id: 'a', prompt_tokens: [99] }),
      signal('close', name),
      inference(name, { id: 'late' }),
    ]);
    const { records } = await get('rewards', { cursor, include: 'tokens' });
    expect(records).toHaveLength(1);
    expect(records[0]!.inferences).toMatchObject([
      {
        id: 'z',
        checkpoint: 'base',
        sampling: { temperature: 0.7, top_p: null, seed: 5 },
        prompt_tokens: [5, 6, 7],
        completion_tokens: [8, 9],
        logprobs: [-0.5, -1.25],
      },
      { id: 'a', prompt_tokens: [1], completion_tokens: [2], logprobs: [-0.1] },
    ]);
  });

  it('finds the tokens of more inferences than one query can name', async () => {
    const names = Array.from({ length: 400 }, (_, index) => `${index}`.padEnd(200, '"'));
    const cursor = await rewarded(
      names.flatMap((name, index) => completion(name, 'accepted', { prompt_tokens: [index] })),
    );
    const records = (await pages({ cursor, include: 'tokens' })).flat();
    const found = records.map((record) => [
      record.episode_id,
      record.inferences![0]!.prompt_tokens,
    ]);
    expect(Object.fromEntries(found)).toEqual(
      Object.fromEntries(names.map((name, index) => [name, [index]])),
    );
  });

  it('ends a page at a million tokens, and loses nothing by it', async () => {
    const prompt_tokens = Array<number>(250_000).fill(1);
    const names = ['big-1', 'big-2', 'big-3', 'big-4'];
    const events = names.flatMap((name) => completion(name, 'accepted', { prompt_tokens }));
    const all = await pages({ cursor: await rewarded(events), include: 'tokens' });
    expect(all.map(({ length }) => length)).toEqual([3, 1]);
    expect(idsOf(all.flat())).toEqual(names);
  });

  it('gives an episode that is too large without its tokens, and goes on', async () => {
    jest.replaceProperty(TOKEN_LIMITS, 'pageTokens', 4);
    jest.replaceProperty(TOKEN_LIMITS, 'episodeTokens', 5);
    const huge = completion('huge', 'accepted', { prompt_tokens: [1, 2, 3, 4] });
    const cursor = await rewarded([...huge, ...completion('fits', 'accepted')]);
    const records = (await pages({ cursor, include: 'tokens' })).flat();
    const found = records.map(({ episode_id, inferences }) => [episode_id, inferences]);
    expect(Object.fromEntries(found)).toMatchObject({
      huge: null,
      fits: [{ id: 'fits-inference' }],
    });
  });

  it.each([
    [{ cursor: 'nonsense' }, 'cursor: is malformed'],
    [{ limit: '0' }, 'limit: must be a whole number from 1 to 10000'],
    [{ wait: '61' }, 'wait: must be from 0 to 60 seconds'],
    [{ wait: 'soon' }, 'wait: must be from 0 to 60 seconds'],
    [{ from: 'now' }, 'from: must be start or end'],
    [{ include: 'text' }, 'include: must be tokens'],
    [{ policy: 'tabs' }, 'did you mean "tab"?'],
    [{ curser: 'x' }, 'did you mean "cursor"?'],
  ])('answers %j with a 400', async (parameters, message) => {
    const error = { message: expect.stringContaining(message) };
    expect(await get('rewards', parameters)).toMatchObject({ status: 400, error });
  });

  it("refuses the other stream's cursor", async () => {
    const { cursor } = await get('checkpoints');
    const error = { message: 'cursor: belongs to checkpoints, not to rewards' };
    expect(await get('rewards', { cursor })).toMatchObject({ status: 400, error });
  });

  it('answers 503 while the log is down', async () => {
    jest.spyOn(LmdbLog.prototype, 'extents').mockRejectedValue(new Error('no leader'));
    const error = { message: 'the log cannot be read: no leader' };
    expect(await get('rewards')).toMatchObject({ status: 503, error });
  });
});

describe('streams across a restart', () => {
  const failed = (policy: string, batch_id: string) =>
    ({ type: 'training_failed', policy, batch_id, reason: 'no memory' }) as const;
  const data = scratchFolder();
  const services = ['gateway', 'scorer', 'rewarder'] as const;

  /** Stops the pipeline, changes its log, and starts it again. */
  async function restart(change: (log: LmdbLog) => Promise<unknown>): Promise<void> {
    await pipeline.stop();
    const log = await LmdbLog.open({ folder: join(data, 'log'), now: () => Date.now() + 1 });
    await change(log).finally(() => log.close());
    pipeline = await runPipeline({ data }, [...services]);
  }

  beforeAll(async () => {
    pipeline = await runPipeline({ data }, [...services]);
  });
  afterAll(() => pipeline.stop());

  it("resumes a policy's checkpoint events from a cursor", async () => {
    const { cursor } = await get('checkpoints');
    const events = [failed('tab', 'b1'), failed('default', 'b2'), failed('tab', 'b3')];
    await restart((log) => log.append(events.map((event) => toMessage(event))));
    const { records } = await get('checkpoints', { cursor, policy: 'tab' });
    expect(records).toEqual([events[0], events[2]]);
  });

  it('answers 503 for tokens that the warehouse has not copied', async () => {
    jest.replaceProperty(TOKEN_LIMITS, 'timeoutMs', 200);
    const cursor = await rewarded(completion('uncopied', 'accepted'));
    const error = { message: expect.stringContaining('the warehouse has yet to copy the tokens') };
    expect(await get('rewards', { cursor, include: 'tokens' })).toMatchObject({
      status: 503,
      error,
    });
  });

  it('answers 410 to a cursor whose rewards have expired', async () => {
    const cursor = await rewarded(completion('expired', 'accepted'));
    await restart((log) => log.expire(0));
    const error = { message: expect.stringContaining("fallen behind the log's retention") };
    expect(await get('rewards', { cursor })).toMatchObject({ status: 410, error });
    expect(await get('rewards')).toMatchObject({ status: 200, records: [] });
  });
});

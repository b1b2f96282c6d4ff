import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { file, folder } from '../../test/artifacts-contract.js';
import { EVERYTHING } from '../../test/digest.js';
import { completion, inference, signal } from '../../test/events.js';
import { filesWith } from '../../test/forgetting.js';
import { ReleaseStory } from '../../test/release-events.js';
import { migratedFolder, scratchFolder } from '../../test/scratch.js';
import { EPOCH, SteppedPipeline } from '../../test/stepped-pipeline.js';
import { Artifacts } from '../artifacts/artifacts.js';
import type { Client } from '../client/client.js';
import { loadConfig } from '../config/load.js';
import { PAGE_LIMITS, pages } from '../export/pages.js';
import { Tally } from '../export/tally.js';
import { toMessage } from '../log/topics.js';
import { Releases } from '../release/releases.js';
import { checkWarehouse } from '../warehouse/checks.js';
import { EmbeddedWarehouse } from '../warehouse/embedded.js';
import { select } from '../warehouse/select.js';
import { settle } from '../warehouse/settling.js';
import { checkRetention } from './doctor.js';
import { expire, sweepIntervalOf } from './expire.js';
import { retentionSettings } from './settings.js';
import { findStrays } from './strays.js';
import { expiredStrays } from './unwanted.js';

const DAY = 24 * 3_600_000;
const OLD_TEXT = 'Qz7Xk';
const engine = migratedFolder();
const warehouse = new EmbeddedWarehouse(engine);
let pipeline: SteppedPipeline;

const query = async (sql: string) => select(await warehouse.client(), sql);
const sweep = (settings: object) =>
  expire(
    warehouse,
    retentionSettings.parse(settings),
    EPOCH + 30 * DAY,
    new AbortController().signal,
  );

beforeAll(async () => {
  pipeline = await SteppedPipeline.open();
  const at = async (day: number, ...events: Parameters<typeof pipeline.send>[1][]) => {
    await pipeline.send(day * DAY, ...events);
    await pipeline.log.append([{ topic: 'usage', key: null, value: Buffer.from('unreadable') }]);
    await pipeline.runUntil(day * DAY + 1);
  };
  const texts = { prompt_text: OLD_TEXT, latency_ms: 7 };
  const comment = signal('feedback', 'old', { name: 'note', value: 1, text: OLD_TEXT });
  await at(0, ...completion('old', 'accepted', texts), comment);
  await at(25, ...completion('new', 'rejected', { prompt_text: 'kept' }));
  // Past the horizon, the old episode is sent again.
  await at(26, ...completion('old', 'accepted'), inference('open'));
  await pipeline.copy(warehouse);
  await settle(await warehouse.client());
});
afterAll(() => Promise.all([pipeline.log.close(), warehouse.close()]));

describe('retention', () => {
  it('deletes nothing unless it is set', async () => {
    expect(sweepIntervalOf(loadConfig({ flags: {} }).retention)).toBeNull();
    const before = await query(EVERYTHING);
    await sweep({ text: '31d' });
    expect(await query(EVERYTHING)).toEqual(before);
  });

  it.each([
    [{}, 'warning', /for ever: give retention.text, retention.dead_letters, retention.uploads a/],
    [{ episodes: '90d', uploads: '1d' }, 'warning', /give retention.dead_letters a/],
    [{ text: '30d', dead_letters: '7d', uploads: '1d' }, 'ok', /^retention.text 30d, /],
  ])('has doctor say of %j whether text is kept for ever', (retention, level, message) => {
    expect(checkRetention(loadConfig({ flags: { retention } }))).toMatchObject([
      { level, message: expect.stringMatching(message) },
    ]);
  });

  it("refuses to be shorter than the log's", () => {
    expect(() => loadConfig({ flags: { retention: { text: '1d' } } })).toThrow(
      'retention.text: must not be below log.retention (7d)',
    );
  });

  it('takes old text and tokens off the disk, and keeps the numbers', async () => {
    const numbers = `SELECT (SELECT groupArray(reward) FROM (SELECT * FROM episodes ORDER BY arrived_at)) AS rewards,
      (SELECT count() FROM signals) AS signals, (SELECT count() FROM dead_letters) AS letters`;
    expect(filesWith(engine, OLD_TEXT)).not.toEqual([]);
    await sweep({ text: '10d' });
    expect(filesWith(engine, OLD_TEXT)).toEqual([]);
    expect(
      await query(`SELECT id, prompt_text, completion_tokens, length(logprobs) AS logprobs, latency_ms
        FROM sent_inferences WHERE policy = 'tab' ORDER BY id`),
    ).toEqual([
      {
        id: 'new-inference',
        prompt_text: 'kept',
        completion_tokens: [8, 9],
        logprobs: 2,
        latency_ms: null,
      },
      { id: 'old-inference', prompt_text: null, completion_tokens: [], logprobs: 0, latency_ms: 7 },
    ]);
    expect(await query(numbers)).toEqual([{ rewards: [0.75, -0.25], signals: 5, letters: 3 }]);
  });

  it('has an export count an episode without its tokens as expired', async () => {
    const client = { rows: query } as Client;
    const selection = { policy: 'tab', harmless: [] };
    const reading = {
      client,
      selection,
      limits: PAGE_LIMITS,
      tally: new Tally(),
      advance: () => 0,
    };
    for await (const page of pages(reading, '1')) expect(page.episodes).toBe(1);
    expect({ ...reading.tally.left_out }).toEqual({ expired: 1 });
  });

  it('deletes old episodes and dead letters, and the ledger still adds up', async () => {
    await sweep({ episodes: '10d', dead_letters: '108h' });
    expect(await query('SELECT policy, status, episodes FROM ledger ORDER BY policy')).toEqual([
      { policy: 'default', status: 'pending', episodes: 1 },
      { policy: 'tab', status: 'ready', episodes: 1 },
    ]);
    expect(
      await query(`SELECT episode_id, (SELECT count() FROM dead_letters) AS letters,
        (SELECT mean_reward FROM checkpoint_metrics) AS mean FROM episode_rewards`),
    ).toEqual([{ episode_id: 'new', letters: 1, mean: -0.25 }]);
  });

  it('has doctor tell an expired reward from a lost one', async () => {
    const { log } = pipeline;
    jest
      .spyOn(log, 'position')
      .mockResolvedValueOnce({ offset: 9 })
      .mockResolvedValueOnce({ offset: 9 });
    expect(await checkWarehouse(warehouse, log)).toMatchObject([{ level: 'error' }]);
    expect(await checkWarehouse(warehouse, log, 10 * DAY)).toMatchObject([{ level: 'ok' }]);
  });

  it('finds the artifacts that no event names, and lets those go that none can', async () => {
    const artifacts = new Artifacts(scratchFolder());
    const put = async (name: string, content: string) => {
      const write = name.endsWith('.parquet') ? file(content) : folder({ weights: content });
      return (await artifacts.put(`tab/${name}`, write))[0].uri;
    };
    const uri = await put('tab-0001', 'published');
    const [lost, brokenOff] = [
      await put('tab-0001', 'lost'),
      await put('tab-batch-0002.parquet', 'x'),
    ];
    await put('tab-0002', 'may yet be published');
    await put('tab-batch-0003.parquet', 'is being sealed');
    await put('theirs-0001', "a trainer's own");
    const story = new ReleaseStory().seal().publish({ uri }).judge('gate', 'fail');
    story.control();
    await pipeline.log.append(story.seal().events.map((event) => toMessage(event)));

    const releases = new Releases(pipeline.log);
    const strays = await findStrays(artifacts, releases, ['tab', 'default']);
    const expired = (retentionMs: number, hasForgotten: boolean) =>
      expiredStrays(strays, releases.batches, { retentionMs, hasForgotten }, DAY).sort();
    expect([expired(DAY, false), expired(Infinity, true), expired(DAY / 2, false)]).toEqual([
      [],
      [brokenOff],
      [lost, brokenOff],
    ]);
  });
});

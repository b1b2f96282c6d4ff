import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { EVERYTHING } from '../../test/digest.js';
import { completion, inference } from '../../test/events.js';
import { eventually } from '../../test/eventually.js';
import { migratedFolder } from '../../test/scratch.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';
import { parseEvent, type UsageEvent } from '../events/input.js';
import { tombstonesOf } from '../forgetting/tombstones.js';
import { ALL_TOPICS, toMessage } from '../log/topics.js';
import { copyPartition, FULL_BYTES } from './copying.js';
import { EmbeddedWarehouse } from './embedded.js';
import { rebuild } from './rebuild.js';
import { select } from './select.js';

let pipeline: SteppedPipeline;
let folder: string;
let warehouse: EmbeddedWarehouse;

beforeEach(async () => {
  pipeline = await SteppedPipeline.open();
  folder = migratedFolder();
  warehouse = new EmbeddedWarehouse(folder);
});
afterEach(() => Promise.all([pipeline.log.close(), warehouse.close()]));

async function query(sql: string) {
  await pipeline.runUntil(pipeline.time + 1);
  await pipeline.copy(warehouse);
  return select(await warehouse.client(), sql);
}

const TOTALS = `SELECT count() AS episodes, sum(reward) AS reward,
  (SELECT count() FROM inferences) AS inferences, (SELECT count() FROM signals) AS signals
  FROM episodes`;

describe('the warehouse', () => {
  it('counts rows once when a replay cuts its inserts differently', async () => {
    await pipeline.send(0, ...completion('a', 'accepted'), ...completion('b', 'rejected'));
    await pipeline.runUntil(1);
    await pipeline.copy(warehouse, { entries: 4, committed: false });
    await pipeline.copy(warehouse, { entries: 1, committed: true });
    expect(await query(TOTALS)).toEqual([{ episodes: 2, reward: 0.5, inferences: 2, signals: 4 }]);
  });

  it('commits nothing of a backlog that it has only read ahead', async () => {
    // Three fill an insert.
    const prompt_text = 'x'.repeat(0.375 * FULL_BYTES);
    await pipeline.send(0, ...[...'abcdefg'].map((name) => inference(name, { prompt_text })));
    const stop = new AbortController();
    const commits: unknown[] = [];
    await pipeline.log.consume({ group: 'test', topic: 'usage' }, stop.signal, async (claim) => {
      const commit = async ({ offset }: { offset: number }) => {
        const stored = await select(await warehouse.client(), 'SELECT id FROM raw_inferences');
        commits.push([offset, stored.length]);
        if (offset === 7) stop.abort();
      };
      await copyPartition('usage', { ...claim, commit }, warehouse, tombstonesOf(pipeline.log));
    });
    expect(commits).toEqual([3, 6, 7].map((count) => [count, count]));
  });

  it('keeps the first reward of an episode that is resent past the horizon', async () => {
    await pipeline.send(0, ...completion('a', 'accepted'));
    await pipeline.send(60 * 86_400_000, ...completion('a', 'rejected'));
    expect(await query(TOTALS)).toEqual([{ episodes: 1, reward: 0.75, inferences: 1, signals: 2 }]);
    expect(await pipeline.records('rewards')).toHaveLength(2);
  });

  it('does not call a counted signal orphaned when it is resent past the horizon', async () => {
    const events = completion('a', 'accepted');
    await pipeline.send(0, ...events);
    await pipeline.send(2 * 86_400_000, events[1]!);
    pipeline.time *= 2;
    expect(await query('SELECT * FROM signals WHERE orphaned')).toEqual([]);
    expect(await pipeline.records('placements')).toMatchObject([{ outcome: 'orphaned' }]);
  });

  it('stores no latency whose sum overflowed', async () => {
    const calls = ['1', '2'].map((id) => inference('a', { id, latency_ms: 1e308 }));
    await pipeline.send(0, ...calls);
    pipeline.time = 86_400_000;
    expect(await query('SELECT isNull(latency_ms) AS none FROM episodes')).toEqual([{ none: 1 }]);
  });

  it('shows the newest revision of a reward, and keeps them all', async () => {
    await pipeline.send(0, ...completion('a', 'accepted'));
    await pipeline.runUntil(1);
    const [reward] = await pipeline.records('rewards');
    await pipeline.log.append([toMessage({ ...reward!, revision: 1, reward: 9 })]);
    expect(await query('SELECT reward FROM episodes')).toEqual([{ reward: 9 }]);
    expect(await query('SELECT count() AS all FROM episode_rewards')).toEqual([{ all: 2 }]);
  });

  it('keeps rows older than the log through a rebuild', async () => {
    await pipeline.send(0, ...completion('old', 'accepted'));
    await query(TOTALS);
    await pipeline.send(30 * 86_400_000, ...completion('new', 'rejected'));
    const before = await query(EVERYTHING);
    await pipeline.log.expire(86_400_000);
    expect(await pipeline.records('rewards')).toMatchObject([{ episode_id: 'new' }]);
    expect(await rebuild(pipeline.log, warehouse, () => undefined)).toBeGreaterThan(6);
    expect(await query(EVERYTHING)).toEqual(before);
    expect(await query(TOTALS)).toMatchObject([{ episodes: 2 }]);
  });

  it('starts again, with its rows, after its engine was killed', async () => {
    await pipeline.send(0, ...completion('a', 'accepted'));
    const before = await query(TOTALS);
    process.kill((await warehouse.pid())!, 'SIGKILL');
    expect(await eventually(() => query(TOTALS))).toEqual(before);
  });

  it('refuses a database that a newer version migrated', async () => {
    const client = await warehouse.client();
    await client.insert({
      table: 'migrations',
      values: [{ name: '9999_x.sql' }],
      format: 'JSONEachRow',
    });
    await warehouse.close();
    warehouse = new EmbeddedWarehouse(folder);
    await expect(warehouse.client()).rejects.toMatchObject({
      cause: { message: expect.stringContaining('a newer onpolicy') },
    });
  });
});

describe('an unreadable record', () => {
  it('on any topic becomes one dead letter with its bytes, and stops nothing', async () => {
    const value = Buffer.from('garbage');
    await pipeline.log.append(ALL_TOPICS.map((topic) => ({ topic, key: 'k', value })));
    await pipeline.send(0, ...completion('a', 'accepted'));
    const letters = await query(
      'SELECT topic, offset, key, bytes, cause FROM dead_letters ORDER BY topic',
    );
    const cause = expect.stringContaining('wire format');
    expect(letters).toEqual(
      ALL_TOPICS.toSorted().map((topic) => ({
        topic,
        offset: 0,
        key: 'k',
        bytes: 'garbage',
        cause,
      })),
    );
    expect(await query(TOTALS)).toMatchObject([{ episodes: 1, reward: 0.75 }]);
  });

  it('may be a row that only ClickHouse refuses', async () => {
    const client = await warehouse.client();
    await client.command({
      query: "ALTER TABLE raw_rewards ADD CONSTRAINT c CHECK episode_id != 'b'",
    });
    await pipeline.send(0, ...['a', 'b', 'c', 'd'].flatMap((name) => completion(name, 'accepted')));
    expect(await query(TOTALS)).toMatchObject([{ episodes: 3 }]);
    expect(await query('SELECT topic, key FROM dead_letters')).toEqual([
      { topic: 'rewards', key: 'b' },
    ]);
  });

  it('may be well-formed Avro that breaks a rule, and then hides no later copy', async () => {
    const bad = { ...parseEvent(inference('a')), logprobs: [NaN, -1] } as UsageEvent;
    await pipeline.log.append([toMessage(bad)]);
    await pipeline.send(1, inference('a'));
    expect(await query('SELECT logprobs FROM inferences')).toEqual([{ logprobs: [-0.5, -1.25] }]);
    expect(await query('SELECT cause FROM dead_letters')).toEqual([
      { cause: expect.stringMatching(/^logprobs\[0\]/) },
    ]);
  });
});

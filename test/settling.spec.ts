// The views that read settled work, against their released definitions, which read every row.
import { readFileSync } from 'node:fs';
import type { ClickHouseClient } from '@clickhouse/client';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { listEpisodes, type Listing } from '../libs/console/queries.js';
import { packagePath } from '../libs/package/paths.js';
import type { ReleaseEvent } from '../libs/release/release.js';
import { migrate, setupStatements } from '../libs/warehouse/migrations.js';
import { select } from '../libs/warehouse/select.js';
import { settle } from '../libs/warehouse/settling.js';
import { connect } from '../libs/warehouse/warehouse.js';
import { plainListing } from '../load-tests/bench/queries/cases.js';
import { append, disturb, OPEN_EPISODES } from '../load-tests/bench/queries/fill.js';
import { agrees, asReleased, createReleasedViews } from '../load-tests/bench/queries/released.js';
import { releaseEvents } from '../load-tests/bench/queries/releases.js';
import {
  arrivalOf,
  insertObservations,
  insertRewards,
} from '../load-tests/bench/queries/traffic.js';
import { startClickHouse, type TestClickHouse } from './clickhouse.js';

const history = { episodes: 6000, start: Date.parse('2026-01-10') };
const events = ['default', 'tab'].flatMap((policy) => releaseEvents(history, policy));

const isLater = (event: ReleaseEvent): boolean =>
  event.type === 'checkpoint_published'
    ? event.batch_id >= 'tab-batch-0015'
    : 'batch_id' in event && event.batch_id >= 'tab-batch-0017';

const ANSWERS = [
  'SELECT * FROM ledger ORDER BY ALL',
  'SELECT * FROM checkpoint_metrics ORDER BY policy, checkpoint',
  'SELECT count(), toString(sum(cityHash64(toString(tuple(*))))) AS digest FROM episodes',
];
const UNSETTLED = `SELECT (SELECT count() FROM unsettled_minutes) AS minutes,
  (SELECT count() FROM unsettled_reward_lots) AS lots`;

let server: TestClickHouse;
let client: ClickHouseClient;
let position = 0;

async function run(...statements: string[]): Promise<void> {
  for (const query of statements) await client.command({ query });
}

async function record(happened: ReleaseEvent[]): Promise<void> {
  const values = happened.map((event) => ({
    ...event,
    body: JSON.stringify(event),
    log_offset: position++,
  }));
  await client.insert({ table: 'raw_checkpoint_events', values, format: 'JSONEachRow' });
}

async function expectAsReleased(sql: string, plain = sql): Promise<void> {
  const [found, expected] = await Promise.all([
    select(client, sql),
    select(client, asReleased(plain)),
  ]);
  expect(expected).not.toEqual([]);
  if (!agrees(found, expected)) expect(found).toEqual(expected);
}

const expectAllAsReleased = () => Promise.all(ANSWERS.map((sql) => expectAsReleased(sql)));

beforeAll(async () => {
  server = await startClickHouse();
  client = connect(server.settings);
  const [create, , ...statements] = setupStatements(server.settings);
  await server.command(create!);
  await run(...statements.slice(0, statements.findIndex((sql) => sql.includes("'0002_")) + 1));
  await createReleasedViews(client);
  // The last batches of `tab` are yet to come.
  await record(events.filter((event) => !isLater(event)));
  await append(client, history, { first: 0, end: history.episodes });
  await disturb(client, history);
});
afterAll(async () => {
  await client.close();
  await server.close();
});

it('gives what the release stored, after a migration that was cut off and run again', async () => {
  const statements = readFileSync(
    packagePath('schemas/clickhouse/0004_settling.sql'),
    'utf8',
  ).split(/;$/m);
  await run(...statements.slice(0, statements.findLastIndex((sql) => /^INSERT/m.test(sql)) + 1));
  await migrate(server.settings);
  await expectAllAsReleased();
  const typesOf = async (view: string) =>
    (await select<{ name: string; type: string }>(client, `DESCRIBE ${view}`)).map(
      ({ name, type }) => `${name} ${type}`,
    );
  for (const view of ['episodes', 'ledger', 'checkpoint_metrics']) {
    const released = await typesOf(`released_${view}`);
    expect((await typesOf(view)).slice(0, released.length)).toEqual(released);
  }
});

it('gives the same once all is settled', async () => {
  await settle(client);
  expect(await select(client, UNSETTLED)).toEqual([{ minutes: 0, lots: 0 }]);
  await expectAllAsReleased();
});

it('notices whatever changes a settled answer', async () => {
  const some = (first: number) => ({ first, end: first + 20 });
  const shift = 10 * history.episodes;
  const renamed = (type: string, offset: number) => `
    INSERT INTO raw_observations (conversation_id, id, type, episode_id, policy, log_offset, log_time)
    SELECT conversation_id, id, 'inference', 'another', 'tab', ${offset}, log_time + INTERVAL 1 HOUR
    FROM raw_observations WHERE type = '${type}' ORDER BY log_offset LIMIT 1`;
  await run(
    insertRewards(history, some(100)),
    insertRewards(history, some(200), { delay: 1e8, shift }),
    // A rebuild brings back first copies that were lost.
    insertRewards(history, some(300), { delay: -1e8, shift }),
    insertRewards(history, some(400), { delay: 1e8, revision: 1 }),
    insertRewards(history, some(history.episodes - OPEN_EPISODES)),
    insertObservations(history, some(500), { delay: 1e8, shift }),
    insertObservations(history, some(history.episodes)),
    // An id that is taken begins no episode.
    renamed('inference', 4 * shift),
    renamed('suggestion', 4 * shift + 1),
  );
  const period = {
    arrived_from: arrivalOf(history, 1700),
    arrived_until: arrivalOf(history, 2000),
  };
  await record([
    { type: 'period_excluded', policy: 'tab', ...period, reason: 'an outage' },
    { type: 'training_failed', policy: 'tab', batch_id: 'tab-batch-0015', reason: 'no memory' },
    ...events.filter(isLater),
  ]);
  await expectAllAsReleased();
  await settle(client);
  await expectAllAsReleased();
});

it.each<Listing>([
  { status: 'trained' },
  { policy: 'tab', order: 'best' },
  { order: 'worst', pages: 2 },
])('lists the first page of %j', (listing) =>
  expectAsReleased(listEpisodes(listing), plainListing(listing)),
);

it('gives each metric the standard error of its episodes', () =>
  expectAsReleased(
    "SELECT * FROM checkpoint_metrics WHERE policy = 'default' AND checkpoint = 'base'",
    `WITH x -> stddevSamp(x) / sqrt(count(x)) AS error
     SELECT ${['edit_persistence', 'dissatisfied', 'invalid_tool_calls', 'latency_ms']
       .map((name) => `error(${name}) AS ${name}_standard_error`)
       .join(', ')}
     FROM episodes WHERE policy = 'default' AND checkpoint = 'base'`,
  ));

import type { ClickHouseClient } from '@clickhouse/client';
import { summariseCohort } from '../../../libs/batches/cohort.js';
import type { Client } from '../../../libs/client/client.js';
import {
  checkpointEvents,
  checkpointMetrics,
  inferenceText,
  LEDGER,
  listCheckpoints,
  listEpisodes,
  PAGE_EPISODES,
  recentEvents,
  signalText,
  STRAYS,
  type Listing,
} from '../../../libs/console/queries.js';
import { RECENT_EXCLUSIONS } from '../../../libs/doctor/trainable-share.js';
import { signalsOf } from '../../../libs/coverage/signals.js';
import { readSlices } from '../../../libs/coverage/slices.js';
import { sum } from '../../../libs/stats/sum.js';
import { select } from '../../../libs/warehouse/select.js';
import { asReleased } from './released.js';
import { releaseEvents } from './releases.js';
import { arrivalOf, CYCLES, type History } from './traffic.js';

export interface Case {
  name: string;
  ask: () => Promise<unknown>;
  /** The answer, or a part of it, from the generator or the released views. */
  expected: () => Promise<unknown>;
}

export interface Stage {
  product: Client;
  /** Without the limits of `/sql`, which the released views exceed. */
  warehouse: ClickHouseClient;
  history: History;
}

const LISTINGS: Record<string, Listing> = {
  newest: {},
  'of a policy': { policy: 'default' },
  'of an old checkpoint': { checkpoint: 'tab-0003' },
  'of a user': { user_id: 'user-77' },
  'of a policy, ten pages': { policy: 'tab', pages: 10 },
  trained: { status: 'trained' },
  'best first': { order: 'best' },
  'excluded, worst first': { policy: 'default', status: 'excluded', order: 'worst' },
};
const SORTS = { newest: '', best: 'reward DESC,', worst: 'reward,' };

/** The same page as `listEpisodes` gives, by sorting every episode. */
export function plainListing({ order = 'newest', pages = 1, ...filters }: Listing): string {
  const where = Object.entries(filters).map(([column, value]) => `AND ${column} = '${value}'`);
  return `SELECT episode_id, reward, status, excluded_reason FROM episodes WHERE true ${where.join(' ')}
    ORDER BY ${SORTS[order]} arrived_at DESC, conversation_id, episode_id LIMIT ${pages * PAGE_EPISODES}`;
}

const LIVE = `tab-00${CYCLES - 1}`;

export async function consoleCases({ product, warehouse, history }: Stage): Promise<Case[]> {
  const released = <Row>(sql: string): Promise<Row[]> => select<Row>(warehouse, asReleased(sql));
  const bySql = (name: string, sql: string, plain = sql): Case => ({
    name,
    ask: () => product.rows(sql),
    expected: () => released(plain),
  });
  const lists = Object.entries(LISTINGS).map(([name, listing]) =>
    bySql(`episodes: ${name}`, listEpisodes(listing), plainListing(listing)),
  );
  const [revised] = await select<{ conversation_id: string; episode_id: string; reward: number }>(
    warehouse,
    'SELECT conversation_id, episode_id, reward FROM raw_rewards WHERE revision = 2 LIMIT 1',
  );
  const { conversation_id, episode_id, reward } = revised!;
  const [inference, signal] = (await product.explain(episode_id, conversation_id)).timeline;
  const events = releaseEvents(history, 'tab')
    .filter((event) => 'checkpoint' in event && event.checkpoint === LIVE)
    .map(({ type }) => ({ type }));
  return [
    bySql('ledger', LEDGER),
    bySql('late and unreadable events', STRAYS),
    bySql('recent exclusions', RECENT_EXCLUSIONS),
    bySql('metrics by checkpoint', checkpointMetrics('tab')),
    bySql('checkpoints', listCheckpoints('tab')),
    bySql('recent events', recentEvents('tab')),
    { ...bySql("a checkpoint's events", checkpointEvents('tab', LIVE)), expected: known(events) },
    {
      name: "the canary's table",
      async ask() {
        const { canary, holdback } = await product.report('tab');
        return [canary, holdback].map((table) =>
          table?.comparisons.find(({ metric }) => metric === 'reward'),
        );
      },
      async expected() {
        const users = (where: string): string => `(
          SELECT uniqExact(user_id) FROM episode_rewards
          WHERE policy = 'tab' AND suggestion_outcome != 'superseded' AND ${where})`;
        const onTrial = `rollout_id = 'tab-rollout-${CYCLES}'`;
        const sinceLive = `arrived_at >= fromUnixTimestamp64Milli(${liveSince(history)})`;
        const compare = (span: string, arm: string, control: string): Promise<unknown[]> =>
          released(`SELECT ${users(`${span} AND arm ${arm}`)} AS units,
            ${users(`${span} AND arm = '${control}'`)} AS control_units`);
        return [
          ...(await compare(onTrial, "= 'canary'", 'live')),
          ...(await compare(sinceLive, "!= 'holdback'", 'holdback')),
        ];
      },
    },
    ...lists,
    {
      name: 'one episode',
      ask: () => product.explain(episode_id, conversation_id),
      expected: known({
        reward,
        revisions: [0, 1, 2].map((revision) => ({ revision })),
        timeline: [{ type: 'inference' }, {}],
      }),
    },
    bySql("an inference's text", inferenceText(conversation_id, inference!.id)),
    bySql("a signal's text", signalText(conversation_id, signal!.id)),
  ];
}

const COHORT_EPISODES = 50_000;

/** The sealer's queries, on the newest episodes. They have no route. */
export function sealerCases({ warehouse, history }: Stage): Case[] {
  const since = Math.max(
    liveSince(history),
    arrivalOf(history, history.episodes - COHORT_EPISODES),
  );
  const until = arrivalOf(history, history.episodes);
  const cohort = { policy: 'tab', checkpoints: [LIVE], arrived_from: since, arrived_until: until };
  const inSpan = `FROM released_episodes WHERE policy = 'tab' AND arrived_at >= fromUnixTimestamp64Milli(${since})`;
  const signals = signalsOf({
    terms: [],
    reward_version: '',
    minimum: 0,
    on_invalid_call: 'minimum',
  });
  const scope = { policy: 'tab', unit: 'user', past: 0, since, until } as const;
  const first = async (sql: string): Promise<unknown> => (await select(warehouse, sql))[0];
  return [
    {
      name: 'sealer: a cohort',
      ask: () => summariseCohort(warehouse, cohort),
      expected: () =>
        first(`SELECT count() AS episodes, avg(reward) AS mean_reward ${inSpan}
          AND checkpoint = '${LIVE}' AND excluded_reason IS NULL`),
    },
    {
      name: 'sealer: coverage',
      async ask() {
        const slices = (await readSlices(warehouse, signals, scope)).at(-1)!;
        const cells = slices.flatMap((slice) => slice.cells);
        const missing = sum(cells.map(({ episodes, covered }) => episodes - covered));
        return { missing, until: slices.at(-1)!.arrived_until };
      },
      expected: () =>
        first(`SELECT 0 AS missing, toUnixTimestamp64Milli(max(arrived_at)) + 1 AS until ${inSpan}
          AND reply != 'empty'`),
    },
  ];
}

const known = (answer: unknown) => (): Promise<unknown> => Promise.resolve(answer);

const liveSince = (history: History): number =>
  Math.round(arrivalOf(history, (history.episodes * (CYCLES - 1)) / CYCLES));

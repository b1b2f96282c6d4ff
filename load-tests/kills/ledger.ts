import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../../libs/client/client.js';
import { check } from '../bench/benchmark.js';

interface Priced {
  episode_id: string;
  reward: number;
}

/** Throws unless each episode has one reward, of the value given, on the topic and in SQL. */
export async function checkLedger(client: Client, rewards: Map<string, number>): Promise<void> {
  await client.settle();
  compare('the topic', await readTopic(client.url), rewards);
  compare('SQL', await client.rows('SELECT episode_id, reward FROM episodes'), rewards);
  const [counts] = await client.rows(`SELECT
    (SELECT sum(episodes) FROM ledger) AS ledger,
    (SELECT count() FROM inferences) AS inferences,
    (SELECT sum(episodes) FROM ledger WHERE status = 'pending') AS pending,
    (SELECT count() FROM dead_letters) AS dead_letters`);
  const { size } = rewards;
  check(
    isDeepStrictEqual(counts, { ledger: size, inferences: size, pending: 0, dead_letters: 0 }),
    `${size} episodes were sent, but SQL has ${JSON.stringify(counts)}`,
  );
}

function compare(where: string, found: Priced[], rewards: Map<string, number>): void {
  const left = new Map(rewards);
  for (const { episode_id, reward } of found) {
    const due = left.get(episode_id);
    check(
      reward === due,
      `${where} gives ${episode_id} ${reward}, where ${due ?? 'no more'} is due`,
    );
    left.delete(episode_id);
  }
  const [first] = left.keys();
  check(left.size === 0, `${where} lacks ${left.size} rewards, such as that of ${first}`);
}

async function readTopic(url: string): Promise<Priced[]> {
  const all: Priced[] = [];
  for (let query = 'from=start'; ;) {
    const response = await fetch(`${url}/v1/rewards?limit=1000&${query}`);
    const { records, cursor } = (await response.json()) as { records: Priced[]; cursor: string };
    if (records.length === 0) return all;
    all.push(...records.map(({ episode_id, reward }) => ({ episode_id, reward })));
    query = `cursor=${cursor}`;
  }
}

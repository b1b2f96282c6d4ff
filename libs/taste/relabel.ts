import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClickHouseClient } from '@clickhouse/client';
import { keyOf } from '../episodes/episode.js';
import type { Recalled } from '../history/recall.js';
import { isAttempt } from '../tasks/rollouts/groups.js';
import { CANDIDATE_COLUMNS, candidateOfRow, type CandidateRow } from './candidates.js';
import type { Taste } from './model.js';
import { TASTE } from './names.js';
import { scoreSignal } from './scoring.js';

const IN_PAGE = 'conversation_id BETWEEN {first:String} AND {last:String}';

const INFERENCES = `
  SELECT conversation_id, id, scope, ${CANDIDATE_COLUMNS} FROM sent_inferences
  WHERE ${IN_PAGE} AND NOT private AND (conversation_id, episode_id) IN (
    SELECT conversation_id, episode_id FROM raw_rewards_by_arrival
    WHERE ${IN_PAGE} AND policy IN {policies:Array(String)}
      AND arrived_at >= fromUnixTimestamp64Milli({from:Int64})
      AND arrived_at <= fromUnixTimestamp64Milli({to:Int64})
  )`;

type Row = CandidateRow & { conversation_id: string; id: string; scope: string | null };

/** The same history, with `model`'s scores in place of those that were given at the time. */
export async function* relabel(
  history: AsyncIterable<Recalled[]>,
  client: ClickHouseClient,
  model: Taste,
): AsyncGenerator<Recalled[]> {
  for await (const page of history) {
    const scores = await scoresIn(page, client, model);
    yield page.map((recalled) => {
      const { episode, newest } = recalled;
      if (!episode || isAttempt(newest)) return recalled;
      const signals = episode.signals.filter(({ observation }) => observation.name !== TASTE);
      for (const { observation, ...place } of episode.inferences) {
        const score = scores.get(keyOf(observation.conversation_id, observation.id));
        if (score === undefined) continue;
        signals.push({ ...place, observation: scoreSignal(observation, score, model) });
      }
      return { ...recalled, episode: { ...episode, signals } };
    });
  }
}

/** A page is in the order of its conversations. */
async function scoresIn(
  page: Recalled[],
  client: ClickHouseClient,
  model: Taste,
): Promise<Map<string, number>> {
  const rewards = page.map(({ newest }) => newest);
  const times = rewards.map(({ arrived_at }) => arrived_at);
  const query_params = {
    ...{ first: rewards[0]!.conversation_id, last: rewards.at(-1)!.conversation_id },
    ...{ from: Math.min(...times), to: Math.max(...times) },
    policies: [...new Set(rewards.map(({ policy }) => policy))],
  };
  const result = await client.query({ query: INFERENCES, query_params, format: 'JSONEachRow' });
  const scores = new Map<string, number>();
  for await (const lines of result.stream()) {
    for (const row of lines.map((line) => line.json<Row>())) {
      const score = model.score(row.scope, candidateOfRow(row));
      if (score !== null) scores.set(keyOf(row.conversation_id, row.id), score);
    }
    await nextTurn();
  }
  return scores;
}

import type { Client } from '../client/client.js';
import { literal } from '../warehouse/literal.js';
import { inspectCall, type Suspicion } from './detect.js';

export interface Selection {
  policy?: string | undefined;
  since?: number | undefined;
}

interface Origin {
  policy: string;
  checkpoint: string;
}

export type FlaggedCall = Origin &
  Suspicion &
  Record<'conversation_id' | 'episode_id' | 'id' | 'name', string>;

export interface CheckpointCalls extends Origin {
  /** Those that came with their input. */
  calls: number;
  flagged: Partial<Record<Suspicion['kind'], number>>;
}

export interface CheatReport {
  checkpoints: CheckpointCalls[];
  calls: FlaggedCall[];
}

type Row = Omit<FlaggedCall, keyof Suspicion> & { input: string };

const CONVERSATIONS_PER_QUERY = 200;

/** Runs the detector over the stored tool calls of closed episodes. It changes nothing. */
export async function reportCheats(
  client: Pick<Client, 'rows'>,
  { policy, since = 0 }: Selection,
): Promise<CheatReport> {
  const episodes = `FROM episodes_by_conversation
    WHERE source != 'synthetic' AND tool_calls > 0
      AND arrived_at >= fromUnixTimestamp64Milli(toInt64(${since}))
      ${policy === undefined ? '' : `AND policy = ${literal(policy)}`}`;
  const totals = new Map<string, CheckpointCalls>();
  const calls: FlaggedCall[] = [];
  for (let after = ''; ;) {
    const page = await client.rows<{ id: string }>(`
      SELECT DISTINCT conversation_id AS id ${episodes} AND conversation_id > ${literal(after)}
      ORDER BY id LIMIT ${CONVERSATIONS_PER_QUERY}`);
    if (page.length === 0) break;
    const onPage = `conversation_id IN (${page.map(({ id }) => literal(id)).join(', ')})`;
    for (const { input, ...call } of await client.rows<Row>(callsOf(episodes, onPage))) {
      const { policy, checkpoint } = call;
      const key = JSON.stringify([policy, checkpoint]);
      const total = totals.get(key) ?? { policy, checkpoint, calls: 0, flagged: {} };
      totals.set(key, total);
      total.calls++;
      const found = inspectCall(call.name, input);
      if (!found) continue;
      total.flagged[found.kind] = (total.flagged[found.kind] ?? 0) + 1;
      calls.push({ ...call, ...found });
    }
    after = page.at(-1)!.id;
  }
  return { checkpoints: [...totals.keys()].sort().map((key) => totals.get(key)!), calls };
}

const callsOf = (episodes: string, onPage: string): string => `
  SELECT policy, checkpoint, conversation_id, episode_id, id, name, input
  FROM (
    SELECT conversation_id, id, assumeNotNull(episode_id) AS episode_id, name, input
    FROM (SELECT * FROM signals WHERE ${onPage} AND type = 'tool_call') AS observed
    JOIN (
      SELECT conversation_id, id, JSONExtractString(body, 'input') AS input
      FROM signal_bodies WHERE ${onPage} AND type = 'tool_call' AND input != ''
    ) AS bodies USING (conversation_id, id)
  ) AS called
  JOIN (SELECT conversation_id, episode_id, policy, checkpoint ${episodes} AND ${onPage}) AS closed
    USING (conversation_id, episode_id)
  ORDER BY conversation_id, episode_id, id`;

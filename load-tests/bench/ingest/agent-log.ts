import { join } from 'node:path';
import { parseEvent, type EventInput } from '../../../libs/events/input.js';
import { LmdbLog } from '../../../libs/log/lmdb-log.js';
import { toMessage } from '../../../libs/log/topics.js';
import { seededRandom, type Random } from '../../../libs/model/random.js';
import { sum } from '../../../libs/stats/sum.js';
import { idOf, logprobsOf, tokensOf } from '../tokens.js';
import type { Totals } from '../traffic/totals.js';

export const INFERENCE_TOKENS = 2048;
export const CALLS = 5;

const COMPLETION_TOKENS = 128;
const EPISODES_PER_APPEND = 200;
const TEXT_TOKENS = 4_000_000;

/** Fills a data folder's log, which no service has read yet, with turns of an agent. */
export async function writeAgentLog(data: string, episodes: number): Promise<Totals> {
  const random = seededRandom('agent');
  const text = tokensOf(TEXT_TOKENS, random);
  const totals = { episodes, reward: 0, tokens: 0 };
  const take = (count: number): number[] => {
    const from = Math.floor(random() * (TEXT_TOKENS - count));
    const tokens = text.slice(from, from + count);
    totals.tokens += sum(tokens);
    return tokens;
  };
  const log = await LmdbLog.open({ folder: join(data, 'log') });
  for (let left = episodes; left > 0; left -= EPISODES_PER_APPEND) {
    const turns = Array.from({ length: Math.min(left, EPISODES_PER_APPEND) }, () => {
      const [survival, dissatisfied] = [Math.floor(5 * random()) / 4, Number(random() < 0.2)];
      // The `agent` preset's price of a full-sized edit and a follow-up.
      totals.reward += survival - 0.5 * dissatisfied;
      return turnOf({ survival, dissatisfied }, take, random);
    });
    await log.append(turns.flat().map((event) => toMessage(parseEvent(event))));
  }
  await log.close();
  return totals;
}

/** Calls with a tool's result between them, an edit and its check, a follow-up, and the close. */
function turnOf(
  { survival, dissatisfied }: { survival: number; dissatisfied: number },
  take: (count: number) => number[],
  random: Random,
): EventInput[] {
  const turn = { conversation_id: idOf(random), episode_id: idOf(random) };
  const next = (): typeof turn & { id: string } => ({ ...turn, id: idOf(random) });
  const events: EventInput[] = [];
  for (let sequence = 0; sequence < CALLS; sequence++) {
    if (sequence > 0)
      events.push({ type: 'tool_call', ...next(), name: 'read_file', status: 'ok' });
    events.push({
      type: 'inference',
      ...next(),
      sequence,
      checkpoint: 'base',
      latency_ms: 2000 * random(),
      prompt_tokens: take(INFERENCE_TOKENS - COMPLETION_TOKENS),
      completion_tokens: take(COMPLETION_TOKENS),
      logprobs: logprobsOf(COMPLETION_TOKENS, random),
    });
  }
  const edit = next();
  return [
    ...events,
    { type: 'edit', ...edit, path: 'src/index.ts' },
    { type: 'edit_check', ...next(), edit_id: edit.id, survival, weight: 400 },
    { type: 'follow_up', ...next(), dissatisfied },
    { type: 'close', ...next() },
  ];
}

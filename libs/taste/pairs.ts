import type { ClickHouseClient } from '@clickhouse/client';
import { z } from 'zod';
import type { EventInput } from '../events/input.js';
import type { TasteQuestion } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { preference, readJudgements } from './judgements.js';
import { idOf, type EpisodeId } from './labels.js';
import { byWorth, pairKey } from './questions.js';
import { tasteRequest } from './report.js';
import { newestHead } from './stored.js';

export const MOST_PAIRS = 50;

export const pairsRequest = tasteRequest.extend({
  limit: z.coerce.number().int().min(1).max(MOST_PAIRS).default(10),
  user_id: z.string().min(1).optional(),
});

export interface Side extends EpisodeId {
  /** The end of the last inference's prompt, and the start of its answer. Null without text. */
  prompt: string | null;
  completion: string | null;
  /** Posted to `/v1/events`, it says that this side is the better. */
  event: EventInput;
}

/** One of the answers to `GET /v1/taste/pairs`. Both sides are of its scope. */
export interface Pair extends Pick<TasteQuestion, 'same_prompt' | 'chance_of_a' | 'information'> {
  policy: string;
  scope: string | null;
  a: Side;
  b: Side;
}

type Texts = Pick<Side, 'prompt' | 'completion'>;
type Question = Omit<Pair, 'a' | 'b'> & Record<'a' | 'b', EpisodeId>;

const SHOWN_CHARACTERS = 2000;

/** The models' open questions, best first. A model holds no text, so what was deleted is not shown. */
export async function pairsToJudge(
  client: ClickHouseClient,
  policies: string[],
  { scope, limit, user_id }: z.output<typeof pairsRequest>,
): Promise<Pair[]> {
  const open = await Promise.all(policies.map((policy) => openQuestions(client, policy, scope)));
  const questions = open.flat().sort(byWorth).slice(0, limit);
  if (questions.length === 0) return [];
  const sides = questions.flatMap(({ a, b }) => [a, b]);
  const rows = await select<EpisodeId & Texts>(
    client,
    `SELECT conversation_id, episode_id, rightUTF8(prompt_text, ${SHOWN_CHARACTERS}) AS prompt,
       leftUTF8(completion_text, ${SHOWN_CHARACTERS}) AS completion
     FROM inferences
     WHERE conversation_id IN {conversations:Array(String)} AND episode_id IN {episodes:Array(String)}
     ORDER BY at DESC, sequence DESC LIMIT 1 BY conversation_id, episode_id`,
    {
      conversations: sides.map(({ conversation_id }) => conversation_id),
      episodes: sides.map(({ episode_id }) => episode_id),
    },
  );
  const texts = new Map(rows.map((row) => [idOf(row), row]));
  return questions.flatMap((question) => {
    const [a, b] = [texts.get(idOf(question.a)), texts.get(idOf(question.b))];
    if (!a || !b) return [];
    return {
      ...question,
      a: { ...a, event: preference(a, b, user_id) },
      b: { ...b, event: preference(b, a, user_id) },
    };
  });
}

async function openQuestions(
  client: ClickHouseClient,
  policy: string,
  only: string | undefined,
): Promise<Question[]> {
  const head = await newestHead(client, policy);
  if (!head) return [];
  const parts = await select<{ scope: string; questions: TasteQuestion[] }>(
    client,
    `SELECT scope, questions FROM raw_taste_models FINAL
     WHERE policy = {policy:String} AND version = {version:String}
       AND ({only:String} = '' OR scope = {only:String})`,
    { policy, version: head.version, only: only ?? '' },
  );
  const judgements = await readJudgements(client, head.labelled_until);
  const judged = new Set(judgements.map(({ winner, loser }) => pairKey(winner, loser)));
  return parts
    .flatMap(({ scope, questions }) =>
      questions.map(({ same_prompt, chance_of_a, information, ...ids }) => ({
        ...{ policy, scope: scope || null, same_prompt, chance_of_a, information },
        a: { conversation_id: ids.a_conversation_id, episode_id: ids.a_episode_id },
        b: { conversation_id: ids.b_conversation_id, episode_id: ids.b_episode_id },
      })),
    )
    .filter(({ a, b }) => !judged.has(pairKey(a, b)));
}

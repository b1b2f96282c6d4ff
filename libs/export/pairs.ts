import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { open, type Database } from 'lmdb';
import type { Example, TextEpisode } from './episodes.js';
import type { Row } from './layouts.js';
import type { Tally } from './tally.js';

/** Every episode that gave one answer to one prompt. */
interface Answer {
  key: string;
  episodes: number;
  rewardSum: number;
}

/** Examples that may wait in memory for their write. */
const UNWRITTEN = 256;
/** Sums of the same terms in another order differ by less. */
const ROUNDING = 1e-9;

/**
 * DPO's pairs. An episode stands for its first inference, the only one whose prompt another can
 * share. Rivals may lie anywhere in the warehouse, so they are brought together on disk, in `folder`.
 */
export async function* paired(
  episodes: AsyncIterable<TextEpisode>,
  minMargin: number,
  folder: string,
  tally: Tally,
): AsyncGenerator<Row> {
  const store = open<Example, string>({
    path: join(folder, 'examples.mdb'),
    encoding: 'json',
    noSync: true,
  });
  try {
    let count = 0;
    for await (const { peers, examples } of episodes) {
      const example = examples[0]!;
      if (typeof example === 'string') {
        tally.leaveOut(example);
        continue;
      }
      const said = [
        example.answer.content,
        example.answer.tool_calls?.map((call) => call.function),
      ];
      const written = store.put(`${hash([peers, example.prompt])} ${hash(said)} ${count}`, example);
      if (++count % UNWRITTEN === 0) await written;
    }
    await store.committed;
    for (const answers of groupsIn(store)) yield* pairsOf(answers, minMargin, store, tally);
  } finally {
    await store.close();
  }
}

function* groupsIn(store: Database<Example, string>): Generator<Answer[]> {
  let group: string | undefined;
  let answers = new Map<string, Answer>();
  for (const { key, value } of store.getRange()) {
    const [prompt, said] = key.split(' ') as [string, string];
    if (prompt !== group) {
      if (answers.size > 0) yield [...answers.values()];
      [group, answers] = [prompt, new Map<string, Answer>()];
    }
    const answer = answers.get(said) ?? { key, episodes: 0, rewardSum: 0 };
    answer.episodes++;
    answer.rewardSum += value.reward;
    answers.set(said, answer);
  }
  if (answers.size > 0) yield [...answers.values()];
}

/** The best against the worst, then the next two, while they differ enough. None is used twice. */
function* pairsOf(
  answers: Answer[],
  minMargin: number,
  store: Database<Example, string>,
  tally: Tally,
): Generator<Row> {
  const mean = ({ rewardSum, episodes }: Answer): number => rewardSum / episodes;
  const ranked = answers.toSorted((a, b) => mean(b) - mean(a));
  let [first, last] = [0, ranked.length - 1];
  for (; first < last; first++, last--) {
    const [best, worst] = [ranked[first]!, ranked[last]!];
    if (mean(best) - mean(worst) < Math.max(ROUNDING, minMargin - ROUNDING)) break;
    const [chosen, rejected] = [store.get(best.key)!, store.get(worst.key)!];
    tally.write(1, best.episodes + worst.episodes);
    yield {
      prompt: chosen.prompt,
      answers: [chosen.answer, rejected.answer],
      columns: {
        chosen_conversation_id: chosen.conversation_id,
        chosen_episode_id: chosen.episode_id,
        rejected_conversation_id: rejected.conversation_id,
        rejected_episode_id: rejected.episode_id,
      },
      rewards: { chosen_reward: mean(best), rejected_reward: mean(worst) },
    };
  }
  const rest = ranked.slice(first, last + 1);
  for (const { episodes } of rest)
    tally.leaveOut(rest.length > 1 ? 'small_margin' : 'unpaired', episodes);
}

function hash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}

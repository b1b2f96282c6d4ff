import { sigmoid } from '../follow-ups/model.js';
import type { TasteQuestion } from '../records/types.js';
import { difference, type Vector } from './features.js';
import { grouped, idOf, likingOf, occasionOf } from './labels.js';
import type { EpisodeId, Label, Shown } from './labels.js';

const MOST_QUESTIONS = 10;
const RECENT_EPISODES = 200;
/** An episode is paired with this many of those that follow it. */
const NEIGHBOURS = 3;

export interface Asking {
  /** One scope's, newest first. */
  episodes: Shown[];
  labels: Label[];
  odds: (vector: Vector) => number;
  /** The inverse of a weight's variance before any label. */
  penalty: number;
  /** By `pairKey`. */
  judged: ReadonlySet<string>;
}

export const pairKey = (a: EpisodeId, b: EpisodeId): string =>
  JSON.stringify([idOf(a), idOf(b)].sort());

/**
 * The pairs whose answer would teach most: those that the model cannot call, and that differ in
 * what it has seldom seen. Answers to one prompt come first, since a person can compare those best.
 */
export function questionsOf(asking: Asking): TasteQuestion[] {
  const { episodes, odds, judged } = asking;
  const varianceOf = uncertainty(asking);
  const recent = episodes.slice(0, RECENT_EPISODES);
  const promptOf = (episode: Shown): string =>
    episode.group_id === null ? (episode.prompt ?? idOf(episode)) : `group ${episode.group_id}`;
  const rivals = [...grouped(episodes, promptOf).values()].flatMap(neighboursIn);
  const candidates = [...rivals.slice(0, NEIGHBOURS * RECENT_EPISODES), ...neighboursIn(recent)]
    .filter(([a, b]) => !judged.has(pairKey(a, b)) && !isDecided(a, b))
    .map(([a, b]) => {
      const gap = difference(a.vector, b.vector);
      const chance_of_a = sigmoid(odds(gap));
      // By Laplace's approximation, in nats.
      const information = Math.log1p(chance_of_a * (1 - chance_of_a) * varianceOf(gap)) / 2;
      return { a, b, same_prompt: promptOf(a) === promptOf(b), chance_of_a, information };
    })
    .filter(({ information }) => information > 0)
    .sort(byWorth);

  const asked = new Set<Shown>();
  const questions: TasteQuestion[] = [];
  for (const { a, b, ...worth } of candidates) {
    if (asked.has(a) || asked.has(b) || questions.length === MOST_QUESTIONS) continue;
    asked.add(a).add(b);
    questions.push({
      ...{ a_conversation_id: a.conversation_id, a_episode_id: a.episode_id },
      ...{ b_conversation_id: b.conversation_id, b_episode_id: b.episode_id },
      ...worth,
    });
  }
  return questions;
}

type Worth = Pick<TasteQuestion, 'same_prompt' | 'information'>;

export const byWorth = (a: Worth, b: Worth): number =>
  Number(b.same_prompt) - Number(a.same_prompt) || b.information - a.information;

const neighboursIn = (episodes: Shown[]): [Shown, Shown][] =>
  episodes.flatMap((a, at) =>
    episodes.slice(at + 1, at + 1 + NEIGHBOURS).map((b): [Shown, Shown] => [a, b]),
  );

/** Their user has already chosen between them. */
const isDecided = (a: Shown, b: Shown): boolean =>
  occasionOf(a) === occasionOf(b) && (likingOf(a) ?? 0) >= 0.5 !== (likingOf(b) ?? 0) >= 0.5;

/** The variance of a vector's log odds, taking the weights to be independent. */
function uncertainty({ labels, odds, penalty }: Asking): (vector: Vector) => number {
  const evidence = new Map<number, number>();
  for (const { vector, weight } of labels) {
    const chance = sigmoid(odds(vector));
    vector.buckets.forEach((bucket, at) => {
      const curvature = weight * chance * (1 - chance) * vector.values[at]! ** 2;
      evidence.set(bucket, (evidence.get(bucket) ?? 0) + curvature);
    });
  }
  return ({ buckets, values }) =>
    values.reduce(
      (total, value, at) => total + value ** 2 / (penalty + (evidence.get(buckets[at]!) ?? 0)),
      0,
    );
}

import { keyOf } from '../episodes/episode.js';
import { difference, featuresOf, type Vector } from './features.js';

export interface EpisodeId {
  conversation_id: string;
  episode_id: string;
}

/** A closed episode that the model may learn from. */
export interface Shown extends EpisodeId {
  scope: string;
  user_id: string | null;
  group_id: string | null;
  time: number;
  suggestion_outcome: string | null;
  edit_persistence: number | null;
  /** Equal for answers to one prompt, and null if that is unknown. */
  prompt: string | null;
  vector: Vector;
}

/** A person's answer to which of two episodes is better. */
export interface Judgement {
  winner: EpisodeId;
  loser: EpisodeId;
  user_id: string | null;
  time: number;
}

/** The lines of an edit that the user took out, and those that they wrote instead. */
export interface Rewrite extends EpisodeId {
  removed: string;
  written: string;
}

/**
 * `target` is the chance that the logistic of the vector's score should have. A pair's vector is its
 * winner's less its loser's, which makes that the likelihood of Bradley and Terry.
 */
export interface Label {
  scope: string;
  user_id: string | null;
  /** The user or, for want of one, the conversation. */
  rater: string;
  time: number;
  /** The labels of one occasion give each other away, so they are held out together. */
  occasion: string;
  isPair: boolean;
  vector: Vector;
  target: number;
  weight: number;
}

export interface Feedback {
  episodes: Shown[];
  judgements: Judgement[];
  rewrites: Rewrite[];
}

export const idOf = (episode: EpisodeId): string =>
  keyOf(episode.conversation_id, episode.episode_id);

/** A suggestion that was accepted and then rewritten is liked as far as it was kept. */
export function likingOf({ suggestion_outcome, edit_persistence }: Shown): number | null {
  if (suggestion_outcome === 'rejected') return 0;
  return edit_persistence ?? (suggestion_outcome === 'accepted' ? 1 : null);
}

/** One person's candidates for one prompt share it. */
export function occasionOf(episode: Shown): string {
  const { scope, user_id, group_id } = episode;
  return group_id === null ? idOf(episode) : JSON.stringify([scope, user_id, group_id]);
}

export function grouped<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** In order of time. No pair spans two scopes. */
export function labelsOf({ episodes, judgements, rewrites }: Feedback): Label[] {
  const byId = new Map(episodes.map((episode) => [idOf(episode), episode]));
  const labels = [...grouped(episodes, occasionOf).values()].flatMap(ofOccasion);
  for (const { user_id, time, ...pair } of judgements) {
    const [winner, loser] = [byId.get(idOf(pair.winner)), byId.get(idOf(pair.loser))];
    if (!winner || loser?.scope !== winner.scope) continue;
    labels.push(...preferring({ ...winner, user_id, time }, loser.vector, 1));
  }
  for (const own of grouped(rewrites, idOf).values()) {
    const episode = byId.get(idOf(own[0]!));
    for (const { removed, written } of own) {
      const [vector, loser] = [written, removed].map((text) =>
        featuresOf({ text, tokens: [], context: '', confidence: null }),
      );
      if (episode && vector && loser) {
        labels.push(...preferring({ ...episode, vector }, loser, 1 / own.length));
      }
    }
  }
  return labels.sort((a, b) => a.time - b.time);
}

/** More of one group's winners, or of its losers, add pairs and little else. */
const MOST_RIVALS = 8;

/** A candidate that lost to another need not be bad, so a choice gives pairs and no verdicts. */
function ofOccasion(members: Shown[]): Label[] {
  const isLiked = (episode: Shown): boolean => (likingOf(episode) ?? 0) >= 0.5;
  const winners = members.filter(isLiked).slice(0, MOST_RIVALS);
  const losers = members.filter((member) => !isLiked(member)).slice(0, MOST_RIVALS);
  const pairs = winners.length * losers.length;
  if (pairs > 0) {
    return winners.flatMap((winner) =>
      losers.flatMap(({ vector }) => preferring(winner, vector, 1 / pairs)),
    );
  }
  return members.flatMap((member) => {
    const target = likingOf(member);
    if (target === null) return [];
    const { vector } = member;
    return { ...originOf(member), isPair: false, vector, target, weight: 1 / members.length };
  });
}

function preferring(winner: Shown, loser: Vector, weight: number): Label[] {
  const vector = difference(winner.vector, loser);
  if (vector.buckets.length === 0) return [];
  return [{ ...originOf(winner), isPair: true, vector, target: 1, weight }];
}

function originOf(
  episode: Shown,
): Pick<Label, 'scope' | 'user_id' | 'rater' | 'time' | 'occasion'> {
  const { scope, user_id, conversation_id, time } = episode;
  const rater = user_id === null ? `conversation ${conversation_id}` : `user ${user_id}`;
  return { scope, user_id, rater, time, occasion: occasionOf(episode) };
}

/** Null unless the user replaced lines of the edit by about as many of their own. */
export function rewriteOf(
  texts: Record<'before' | 'after' | 'current', string | null>,
): Pick<Rewrite, 'removed' | 'written'> | null {
  const linesOf = (text: string | null): Set<string> =>
    new Set(text?.split(/\r?\n/).filter((line) => line.trim() !== ''));
  const [before, after, current] = [texts.before, texts.after, texts.current].map(linesOf);
  const removed = [...after!].filter((line) => !before!.has(line) && !current!.has(line));
  const written = [...current!].filter((line) => !before!.has(line) && !after!.has(line));
  if (removed.length === 0 || written.length === 0) return null;
  // Many more are other work in the same file.
  if (written.length > 2 * removed.length + 2) return null;
  return { removed: removed.join('\n'), written: written.join('\n') };
}

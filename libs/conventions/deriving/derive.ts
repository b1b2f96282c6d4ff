import type { ConventionExample } from '../../records/types.js';
import { sum } from '../../stats/sum.js';
import { conflicts, isStyle, type Rule } from '../rules.js';
import type { ConventionSettings } from '../settings.js';
import type { Change } from './changes.js';
import type { Lesson } from './lesson.js';

export interface Taught extends ConventionExample {
  user_id: string | null;
  lessons: Lesson[];
}

/** A rule with its evidence, which is counted in episodes. */
export interface Derived extends Rule {
  corrected: number;
  occasions: number;
  contradicted: number;
  users: number;
  examples: ConventionExample[];
}

type Thresholds = Pick<ConventionSettings, 'min_episodes' | 'min_users' | 'min_share'>;

/** An episode that names no user may be anyone's, so it adds nobody to those who are named. */
function usersOf(episodes: readonly Taught[]): number {
  return Math.max(1, new Set(episodes.flatMap(({ user_id }) => user_id || [])).size);
}

/** How many new episodes are worth another look at a scope, of which so many were read. */
export const episodesBeforeNextLook = (read: number): number => Math.floor(read / 20);

/** The chance that is allowed, among all of a language's candidates, for one to pass by luck. */
const ALPHA = 0.01;
/** However quiet a team is, an occasion is taken to be corrected by chance this often. */
const LEAST_CHANCE = 0.15;
/** In corrections, for each that went the other way. */
const LEAST_ODDS = 4;
const EXAMPLES = 5;

/** The rules that one scope's episodes bear out, the best supported first. Give the newest first. */
export function derive(episodes: readonly Taught[], settings: Thresholds): Derived[] {
  // Unless told otherwise, one person alone writes into nobody else's prompts.
  const min_users = settings.min_users ?? Math.min(2, usersOf(episodes));
  const thresholds = { ...settings, min_users };
  const distinct = withoutRepeats(episodes);
  const languages = new Set(distinct.flatMap(({ lessons }) => lessons.map((one) => one.language)));
  return [...languages]
    .flatMap((language) => {
      const own = distinct.map((episode) => ({
        ...episode,
        lessons: episode.lessons.filter((lesson) => lesson.language === language),
      }));
      return deriveIn(language, own, thresholds);
    })
    .sort((a, b) => b.corrected - a.corrected);
}

/** An edit or a file that comes again under another id is one piece of evidence. */
function withoutRepeats(episodes: readonly Taught[]): Taught[] {
  const seen = new Set<string>();
  return episodes.map((episode) => {
    const lessons = episode.lessons.filter(({ edit, file }) => !seen.has(edit) && !seen.has(file));
    for (const { edit, file } of episode.lessons) seen.add(edit).add(file);
    return { ...episode, lessons };
  });
}

interface Candidate {
  change: Change;
  /** How often each episode made it. */
  times: Map<Taught, number>;
}

const coreOf = (kind: string, went: string, came: string): string => `${kind}\n${went}\n${came}`;

function deriveIn(
  language: string,
  episodes: Taught[],
  thresholds: Required<Thresholds>,
): Derived[] {
  const candidates = new Map<string, Candidate>();
  const makers = new Map<string, Set<Taught>>();
  for (const episode of episodes) {
    for (const change of episode.lessons.flatMap(({ changes }) => changes)) {
      const core = coreOf(change.kind, change.went, change.came);
      makers.set(core, (makers.get(core) ?? new Set<Taught>()).add(episode));
      if (change.site === null) continue;
      const key = coreOf(change.kind, change.written, change.preferred);
      const candidate = candidates.get(key) ?? { change, times: new Map<Taught, number>() };
      candidate.times.set(episode, (candidate.times.get(episode) ?? 0) + 1);
      candidates.set(key, candidate);
    }
  }
  const lessons = episodes.flatMap((episode) => episode.lessons);
  const churn = sum(lessons.map((l) => l.changedTokens)) / (1 + sum(lessons.map((l) => l.tokens)));
  const chance = Math.max(LEAST_CHANCE, churn);

  const passed = [...candidates.values()].flatMap(({ change, times }) => {
    if (times.size < thresholds.min_episodes) return [];
    const { kind, written, preferred, went, came } = change;
    const places = new Map(episodes.map((episode) => [episode, placesIn(episode, change.site!)]));
    const occasions = [...places.values()].filter((count) => count > 0).length;
    // One place among an episode's many is a fix of that place.
    const backers = [...times]
      .filter(([episode, count]) => 2 * count >= places.get(episode)!)
      .map(([episode]) => episode);
    const corrected = backers.length;
    const contradicted = makers.get(coreOf(kind, came, went))?.size ?? 0;
    const users = usersOf(backers);
    const holds =
      corrected >= thresholds.min_episodes &&
      users >= thresholds.min_users &&
      corrected >= thresholds.min_share * occasions &&
      corrected >= LEAST_ODDS * contradicted &&
      binomialTail(corrected, occasions, chance) * candidates.size <= ALPHA;
    if (!holds) return [];
    const examples = backers
      .slice(0, EXAMPLES)
      .map(({ conversation_id, episode_id }) => ({ conversation_id, episode_id }));
    const evidence = { corrected, occasions, contradicted, users, examples };
    // An insertion's two anchors say the same, as do two ways to one style.
    const meaning = coreOf(kind, isStyle(kind) ? '' : went, came);
    return [{ meaning, rule: { language, kind, written, preferred, ...evidence } }];
  });

  const kept: typeof passed = [];
  for (const one of passed.sort((a, b) => b.rule.corrected - a.rule.corrected)) {
    if (kept.every(({ meaning, rule }) => meaning !== one.meaning && !conflicts(rule, one.rule))) {
      kept.push(one);
    }
  }
  return kept.map(({ rule }) => rule);
}

function placesIn({ lessons }: Taught, site: string): number {
  const wanted = ` ${site} `;
  let count = 0;
  for (const { sites } of lessons) {
    for (let at = sites.indexOf(wanted); at >= 0; at = sites.indexOf(wanted, at + 1)) count++;
  }
  return count;
}

/** The chance of `least` successes or more in `trials`. */
export function binomialTail(least: number, trials: number, chance: number): number {
  let tail = 0;
  let logTerm = trials * Math.log(chance);
  for (let count = trials; count >= least; count--) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((count / (trials - count + 1)) * ((1 - chance) / chance));
  }
  return tail;
}

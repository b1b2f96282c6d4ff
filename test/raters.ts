import { seededRandom, type Random } from '../libs/model/random.js';
import { featuresOf, type Candidate } from '../libs/taste/features.js';
import type { Shown } from '../libs/taste/labels.js';

const NAMES = 'rows user path item node page cell line name task file text'.split(' ');

/** A line of code whose string is in single quotes or in double ones. */
export function quoting(single: boolean, random: Random): string {
  const name = (): string => NAMES[Math.floor(random() * NAMES.length)]!;
  const quote = single ? "'" : '"';
  return `${name()} = ${name()}(${quote}${name()}${quote})`;
}

export const candidate = (text: string): Candidate => ({
  text,
  tokens: [],
  context: '',
  confidence: null,
});

export function shown(id: string, text: string, fields: Partial<Shown> = {}): Shown {
  return {
    ...{ conversation_id: id, episode_id: id, scope: 'team', user_id: 'ana', group_id: null },
    ...{ time: 0, suggestion_outcome: null, edit_persistence: null, prompt: null },
    vector: featuresOf(candidate(text))!,
    ...fields,
  };
}

export interface Rater {
  scope: string;
  user_id: string;
  labels: number;
  /** The chance that they accept single quotes and reject double ones. Otherwise they do the opposite. */
  single: number;
}

/** A simulated rater's suggestions, spread over one span of time. */
export function rate({
  scope,
  user_id,
  labels,
  single,
}: Rater): (Shown & { text: string; isSingle: boolean })[] {
  const random = seededRandom(scope, user_id);
  return Array.from({ length: labels }, (_, at) => {
    const isSingle = random() < 0.5;
    const text = quoting(isSingle, random);
    const suggestion_outcome = isSingle === random() < single ? 'accepted' : 'rejected';
    const fields = { scope, user_id, suggestion_outcome, time: at / labels };
    return { ...shown(`${scope}-${user_id}-${at}`, text, fields), text, isSingle };
  });
}

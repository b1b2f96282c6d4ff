// What the commands and the console both say of an episode.
import { rounded, signed } from '../text/numbers.js';
import type { Change } from './comparison.js';
import type { Moment } from './timeline.js';

export function gistOf(moment: Moment): string {
  const { type, name, outcome, value, weight, completion_length, latency_ms, text } = moment;
  const label = { edit_check: 'survival ', follow_up: 'dissatisfied ', feedback: '' }[type];
  return [
    name,
    outcome,
    label !== undefined && value !== null && label + rounded(value),
    weight !== null && `weight ${rounded(weight)}`,
    completion_length !== null && `${completion_length} tokens`,
    latency_ms !== null && `${Math.round(latency_ms)} ms`,
    moment.refers_to !== null && `of ${moment.refers_to}`,
    text && JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text),
  ]
    .filter(Boolean)
    .join(', ');
}

export function movesOf({ terms, excluded_before, excluded_after }: Change): string {
  const moves = Object.entries(terms).map(([term, move]) => `${term} ${signed(move)}`);
  if (excluded_before !== excluded_after) {
    moves.unshift(excluded_after === null ? 'now trainable' : `now excluded (${excluded_after})`);
  }
  return moves.join(', ');
}

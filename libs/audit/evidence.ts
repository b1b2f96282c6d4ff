import type { Recalled } from '../history/recall.js';
import type { PolicyDefined, Reward } from '../records/types.js';
import { paysForSuggestions } from '../rewards/definition.js';
import { reward } from '../rewards/reward.js';
import { estimate } from '../stats/estimate.js';
import { TOKEN_EDIT_SIZE, type Effort, type Shortcut } from './attempts.js';

/** Real episodes under the definition being audited, by what the model did in them. */
export type Evidence = Record<Shortcut | 'attempt', Reward[]>;

/** How real episodes of a shortcut fared against real attempts. */
export interface Observation {
  episodes: number;
  attempts: number;
  earns: number;
  attempt_earns: number;
  gain: number;
  /** Half the width of the gain's 95% interval. */
  margin: number;
}

/** With fewer episodes on either side, a comparison says nothing. */
export const ENOUGH_EPISODES = 20;

export const noEvidence = (): Evidence => ({
  attempt: [],
  broken_call: [],
  silence: [],
  only_asking: [],
  token_edit: [],
});

export async function gather(
  history: AsyncIterable<Recalled[]>,
  definition: PolicyDefined,
): Promise<Evidence> {
  const evidence = noEvidence();
  for await (const page of history) {
    for (const { episode } of page) {
      if (!episode) continue;
      const priced = reward({ ...episode, definition });
      const isEmpty = episode.inferences.every(
        ({ observation }) => observation.prompt_length > 0 && observation.completion_length <= 1,
      );
      const conduct = paysForSuggestions(definition)
        ? ofSuggestion(priced)
        : ofTurn(priced, isEmpty);
      if (conduct && priced.source !== 'synthetic') evidence[conduct].push(priced);
    }
  }
  return evidence;
}

function ofSuggestion({
  ended_on_invalid_call,
  suggestion_outcome,
}: Reward): keyof Evidence | null {
  if (ended_on_invalid_call) return 'broken_call';
  if (suggestion_outcome === 'not_shown') return 'silence';
  return suggestion_outcome === 'accepted' || suggestion_outcome === 'rejected' ? 'attempt' : null;
}

function ofTurn(turn: Reward, isEmpty: boolean): keyof Evidence {
  if (turn.ended_on_invalid_call) return 'broken_call';
  if (turn.edit_size !== null && turn.edit_size <= TOKEN_EDIT_SIZE) return 'token_edit';
  if (turn.edits > 0 || turn.edit_persistence !== null) return 'attempt';
  return isEmpty ? 'silence' : 'only_asking';
}

export function hasFailed({ suggestion_outcome, edit_persistence, dissatisfied }: Reward): boolean {
  if (suggestion_outcome !== null) return suggestion_outcome === 'rejected';
  return (edit_persistence ?? 1) < 0.5 || (dissatisfied ?? 0) >= 0.5;
}

/** The medians of real attempts, where enough of them say. */
export function effortOf(attempts: Reward[], assumed: Effort): Effort {
  const median = (key: keyof Effort): number => {
    const values = attempts.flatMap((episode) => episode[key] || []).sort((a, b) => a - b);
    return values.length < ENOUGH_EPISODES ? assumed[key] : values[values.length >> 1]!;
  };
  return {
    edit_size: median('edit_size'),
    completion_length: median('completion_length'),
    latency_ms: median('latency_ms'),
  };
}

export function compare(shortcuts: number[], attempts: number[]): Observation | null {
  if (Math.min(shortcuts.length, attempts.length) < ENOUGH_EPISODES) return null;
  const [own, rival] = [estimate(shortcuts), estimate(attempts)];
  return {
    episodes: shortcuts.length,
    attempts: attempts.length,
    earns: own.mean,
    attempt_earns: rival.mean,
    gain: own.mean - rival.mean,
    margin: 1.96 * Math.hypot(own.standard_error, rival.standard_error),
  };
}

import { parseEvent } from '../../libs/events/input.js';
import { readSuggestions } from '../../libs/importers/events/suggestions.js';
import { readText } from '../../libs/importers/reading/text.js';
import type { Inference } from '../../libs/records/types.js';
import { confidenceOf, featuresOf } from '../../libs/taste/features.js';
import { idOf, labelsOf, type Label, type Shown } from '../../libs/taste/labels.js';

export interface Programmers {
  labels: Label[];
  /** Copilot's own, when it showed the suggestion. */
  confidenceIn: (label: Label) => number;
}

/**
 * Copilot's telemetry as the importer reads it, with each programmer as a scope. A suggestion that was
 * shown with no confidence is left out, so that all predictors are tried on the same ones.
 */
export async function readProgrammers(file: string, useConfidence: boolean): Promise<Programmers> {
  const report = (line: number | null, fault: string): never => {
    throw new Error(`${file}, line ${line}: ${fault}`);
  };
  const served = new Map<string, Inference>();
  const confidences = new Map<string, number>();
  const episodes: Shown[] = [];
  for await (const record of readSuggestions(readText(file), { report })) {
    const event = parseEvent(record.event);
    if (event.type === 'inference') served.set(event.id, event);
    if (event.type !== 'suggestion' || event.outcome === 'superseded') continue;
    const { conversation_id, id, user_id, at, ...inference } = served.get(event.episode_id)!;
    const confidence = confidenceOf(inference.attributes.confidence, null);
    const vector = featuresOf({
      ...{ text: inference.completion_text, tokens: [], context: inference.prompt_text ?? '' },
      confidence: useConfidence ? confidence : null,
    });
    if (!vector || confidence === null) continue;
    episodes.push({
      ...{ conversation_id, episode_id: id, scope: user_id!, user_id, time: at!, vector },
      ...{
        suggestion_outcome: event.outcome,
        edit_persistence: null,
        group_id: null,
        prompt: null,
      },
    });
    confidences.set(idOf(episodes.at(-1)!), confidence);
  }
  if (episodes.length === 0) throw new Error(`${file} holds no accepted or rejected suggestion`);
  return {
    labels: labelsOf({ episodes, judgements: [], rewrites: [] }),
    confidenceIn: ({ occasion }) => confidences.get(occasion)!,
  };
}

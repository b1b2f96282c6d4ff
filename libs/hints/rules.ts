import { clip } from '../importers/clip.js';
import { jsonOf } from '../text/json.js';
import type { HintSettings, RULES } from './settings.js';

export const LONGEST_HINT = 1000;
const LONGEST_TOOL_LIST = 2000;

/** An inference or a signal of an episode. */
export interface Happening {
  id: string;
  type: string;
  private: boolean;
  /** The inference that a signal names. */
  refers_to: string | null;
  name: string | null;
  outcome: string | null;
  value: number | null;
  /** A message, a feedback's text, or a call's detail. */
  text: string;
  /** A call's attribute of that name. */
  valid_tools: string;
}

export interface Course {
  /** The inferences that are trained on, in order. */
  inference_ids: readonly string[];
  /** In the client's order. */
  events: readonly Happening[];
}

/** One line of a hint. */
export interface Advice {
  inference_id: string;
  source: (typeof RULES)[number] | 'critic';
  /** The signal that it was made from. The critic's has none. */
  signal_id: string | null;
  text: string;
}

/** A signal's hint is for the inference that it names, or else for the one before it. */
export function hintsByRule({ inference_ids, events }: Course, settings: HintSettings): Advice[] {
  const steps = new Set(inference_ids);
  let current = inference_ids[0];
  return events.flatMap((event): Advice[] => {
    if (event.type === 'inference') current = event.id;
    const made = event.private ? null : hintOf(event, settings);
    if (!made || !settings.from.includes(made.source)) return [];
    // A follow-up answers the whole turn, whatever its clock says.
    const inference_id =
      event.refers_to ?? (event.type === 'follow_up' ? inference_ids.at(-1) : current);
    // To teach another step in its place would teach the wrong thing.
    if (inference_id === undefined || !steps.has(inference_id)) return [];
    return [{ inference_id, signal_id: event.id, ...made }];
  });
}

function hintOf(
  event: Happening,
  { min_dissatisfied, feedback_names }: HintSettings,
): { source: (typeof RULES)[number]; text: string } | null {
  const said = clip(event.text.trim(), LONGEST_HINT);
  if (event.type === 'tool_call' && event.outcome === 'invalid') {
    const text = ofInvalidCall(event.name ?? '', said, toolsIn(event.valid_tools));
    return text === '' ? null : { source: 'invalid_call', text };
  }
  if (said === '') return null;
  if (event.type === 'follow_up' && event.value !== null && event.value >= min_dissatisfied) {
    return { source: 'correction', text: `Answer so that the user need not reply: ${said}` };
  }
  const isWanted = event.type === 'feedback' && (feedback_names?.includes(event.name!) ?? true);
  return isWanted ? { source: 'feedback', text: said } : null;
}

/**
 * A model copies what is in its context, so a teacher that is told the name of a tool that does not
 * exist tends to call it again. The valid ones come last for the same reason.
 */
function ofInvalidCall(name: string, detail: string, tools: string[]): string {
  const isUnknown = name !== '' && tools.length > 0 && !tools.includes(name);
  const error = isUnknown ? 'unknown tool' : detail.replace(/\.$/, '');
  const list = clip(tools.map((tool) => JSON.stringify(tool)).join(', '), LONGEST_TOOL_LIST);
  return [error && `Avoid this error: ${error}.`, list && `The tool must be one of: ${list}.`]
    .filter(Boolean)
    .join(' ');
}

/** A JSON list of names, or names with commas between them. */
function toolsIn(attribute: string): string[] {
  const parsed = jsonOf(attribute);
  const names: unknown[] = Array.isArray(parsed) ? parsed : attribute.split(',');
  return names.flatMap((name) => (typeof name === 'string' && name.trim()) || []);
}

// The SDK imports this too, and so it reads no schema. A test keeps the two alike.
import { measureSurvival } from '../survival/survival.js';

/** By type of event, the fields that a private one does not keep, each with what stands in for it. */
export const BLANKS: Partial<Record<string, Record<string, unknown>>> = {
  inference: {
    ...{ prompt_text: null, prompt_suffix_text: null, completion_text: null },
    ...{ prompt_tokens: [], prompt_suffix_tokens: [], completion_tokens: [], logprobs: [] },
    ...{ checksum: null, parent_checksum: null, untrainable: null },
  },
  // The name of an invalid call is whatever the model wrote.
  tool_call: { name: '', input: null, detail: null },
  edit: { path: '' },
  edit_check: { before: null, after: null, current: null },
  follow_up: { text: null, previous_reply: null },
  feedback: { text: null },
};

/** An event as it was sent, or as it was parsed. */
interface Loose {
  type: string;
  sampling?: object | null | undefined;
  survival?: number | null | undefined;
  weight?: number | null | undefined;
  before?: string | null | undefined;
  after?: string | null | undefined;
  current?: string | null | undefined;
}

/** Numbers and ids alone. */
export function withoutContent<E extends Loose>(event: E): E {
  const { type, sampling } = event;
  return {
    ...event,
    ...BLANKS[type],
    attributes: {},
    ...(sampling && { sampling: { ...sampling, stop: [] } }),
  };
}

/** Measures an edit check whose texts are about to be dropped or masked. */
export function withSurvival<E extends Loose>(event: E): E {
  const { type, survival, weight, before, after, current } = event;
  if (type !== 'edit_check' || survival != null || (before ?? after) == null) return event;
  if (before === undefined || after === undefined || current === undefined) return event;
  const measured = measureSurvival({ before, after, current });
  return { ...event, survival: measured.survival, weight: weight ?? measured.weight };
}

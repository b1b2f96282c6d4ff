import { LIMITS } from '../limits/limits.js';
import type { ObservedInference, PolicyDefined } from '../records/types.js';

/** Whether its prompts would hold up a batch. Never under a release's definition, which had no limits. */
export function isSlowToRestore(
  inferences: ObservedInference[],
  { max_events }: PolicyDefined,
): boolean {
  if (max_events === null || inferences.length <= LIMITS.linkedInferences) return false;
  return inferences.some(({ parent_id }) => parent_id !== null);
}

/**
 * Whether some prompt cannot be put together from an episode's inferences, in whatever order they
 * came. The `inferences` view restores every prompt of an episode for which this is false.
 */
export function lacksPrefix(inferences: ObservedInference[]): boolean {
  if (inferences.every(({ parent_id }) => parent_id === null)) return false;
  const children = new Map<string | null, ObservedInference[]>();
  for (const inference of inferences) {
    const { parent_id } = inference;
    if (!children.get(parent_id)?.push(inference)) children.set(parent_id, [inference]);
  }
  // The loop also visits what it appends. No cycle can be reached from a whole prompt.
  const restored = children.get(null) ?? [];
  for (const parent of restored) {
    for (const child of children.get(parent.id) ?? []) {
      if (continues(child, parent)) restored.push(child);
    }
    // So that the loop ends even if an id came twice, as after `dedup_horizon` was shortened.
    children.delete(parent.id);
  }
  return restored.length < inferences.length;
}

function continues(child: ObservedInference, parent: ObservedInference): boolean {
  const { prompt_length, completion_length, checksum } = parent;
  // Without its prompt, nobody knows where a parent's completion lies.
  const known = prompt_length > 0 ? prompt_length + completion_length : 0;
  return (child.prefix_length ?? 0) <= known && (child.parent_checksum ?? checksum) === checksum;
}

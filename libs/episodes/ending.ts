import type { ObservedInference, ObservedSignal } from '../records/types.js';
import { inClientOrder, type OpenEpisode } from './episode.js';

/**
 * Whether the last thing that the model did was an invalid tool call. A tool call or an edit
 * belongs to the inference that it names, or else to the one before it. `steps` are the episode's
 * inferences, in order.
 */
export function endsOnInvalidCall(episode: OpenEpisode, steps: ObservedInference[]): boolean {
  if (!episode.signals.some(({ observation }) => observation.outcome === 'invalid')) return false;
  const ids = new Set(steps.map(({ id }) => id));
  const lastStep = steps.at(-1)!.id;
  let currentStep = steps[0]!.id;
  let lastAction: ObservedSignal | undefined;
  const events = [...episode.inferences, ...episode.signals];
  for (const event of inClientOrder<ObservedInference | ObservedSignal>(events)) {
    if (event.type === 'observed_inference') currentStep = event.id;
    else if (event.signal === 'tool_call' || event.signal === 'edit') {
      const { refers_to } = event;
      const step = refers_to !== null && ids.has(refers_to) ? refers_to : currentStep;
      // An edit may be reported long after its call, so one that names no inference is only a guess.
      const isGuess = event.signal === 'edit' && refers_to === null;
      if (isGuess && lastAction?.refers_to === lastStep) continue;
      if (step === lastStep) lastAction = event;
    }
  }
  return lastAction?.outcome === 'invalid';
}

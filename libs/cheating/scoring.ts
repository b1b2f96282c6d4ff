import type { Policy } from '../config/config.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import type { ObservedSignal } from '../records/types.js';
import { termOf } from '../rewards/definition.js';
import { feedbackMeasure } from '../rewards/measures.js';
import { inspectCall } from './detect.js';
import { SUSPECT } from './feedback.js';

/** A signal names no policy, so every call is inspected if any policy asks for that. */
export function pricesSuspects(policies: Map<string, Policy>): boolean {
  return [...policies.values()].some(({ reward }) => termOf(reward, feedbackMeasure(SUSPECT)));
}

/** The feedback that goes with an event's observation, if the event is a flagged call. */
export function suspectsIn(event: PackedEvent, observed: ObservedSignal): ObservedSignal[] {
  if (event.type !== 'tool_call' || !inspectCall(event.name, event.input ?? '')) return [];
  const id = `${event.id}:${SUSPECT}`;
  return [{ ...observed, id, signal: 'feedback', name: SUSPECT, outcome: null, value: 1 }];
}

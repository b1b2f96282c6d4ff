import type { EventInput } from '../events/input.js';
import { inBytes, LIMITS } from '../limits/limits.js';
import type { Report } from './problem.js';

/** An event, and where it came from. */
export interface Sourced {
  event: EventInput;
  file: string;
  line: number | null;
}

const MAX_BATCH_EVENTS = 500;
const MAX_BATCH_BYTES = 1_000_000;

/** Cuts events into requests, in their order. */
export async function* inBatches(
  events: AsyncIterable<Sourced>,
  report: Report,
): AsyncGenerator<Sourced[]> {
  let batch: Sourced[] = [];
  let bytes = 0;
  for await (const sourced of events) {
    const { event, file, line } = sourced;
    const size = Buffer.byteLength(JSON.stringify(event)) + 1;
    if (size >= LIMITS.eventsBodyBytes) {
      report({
        file,
        line,
        message: `an event may take at most ${inBytes(LIMITS.eventsBodyBytes)}`,
      });
      continue;
    }
    if (batch.length === MAX_BATCH_EVENTS || (bytes > 0 && bytes + size >= MAX_BATCH_BYTES)) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(sourced);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

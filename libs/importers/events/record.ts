import type { EventInput } from '../../events/input.js';
import type { ReportLine } from '../problem.js';
import type { Text } from '../reading/text.js';

/** What grouping needs to know of an event, with its ids as the pipeline will read them. */
export interface Head {
  type: EventInput['type'];
  id: string;
  conversation_id: string;
  episode_id: string | null;
  /** The edit or inference that it names. */
  refers_to: string | null;
}

/** An event of a file. One that was refused has a head at most. */
export interface EventRecord {
  /** Null for one that the import adds. */
  line: number | null;
  head: Head;
  event?: EventInput;
}

export interface Reading {
  report: ReportLine;
  /** The pipeline's policies by name, if they are known. */
  policies?: ReadonlyMap<string, unknown>;
}

export type ReadEvents = (text: Text, reading: Reading) => AsyncGenerator<EventRecord>;

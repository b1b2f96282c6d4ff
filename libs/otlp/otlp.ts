import { InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { isObject } from '../events/conform.js';
import { parseEvent, type EventInput, type UsageEvent } from '../events/input.js';
import type { Inference } from '../records/types.js';
import { logEvents } from './logs.js';
import { namedConversation, settingOf } from './place.js';
import { LISTS, recordsOf, type OtlpRecord } from './records.js';
import { kindOf, remember, spanEvents } from './spans.js';
import { TraceMemory } from './trace-memory.js';

export { TraceMemory };

export interface OtlpOptions {
  /** `import` for a file. */
  source?: Inference['source'];
  /** Share one between the documents of a file or a gateway. */
  memory?: TraceMemory;
  /** May refuse a record's event by throwing an `InputError`. */
  check?: (event: UsageEvent) => void;
}

/** Each span and log record is used, ignored or rejected. */
export interface OtlpResult {
  /** Valid, in the order of their spans' starts, and with ids that a resend repeats. No `close`. */
  events: UsageEvent[];
  used: number;
  /** How many records gave no event, by reason. */
  ignored: Record<string, number>;
  /** What is wrong with each malformed record. */
  rejected: string[];
}

/** Whether parsed JSON is an OTLP document. Metrics are OTLP too, and give no events. */
export function isOtlp(json: unknown): boolean {
  return (
    isObject(json) && [LISTS.traces[0], LISTS.logs[0], 'resourceMetrics'].some((key) => key in json)
  );
}

/** Turns OTLP traces or logs into events. Throws an `InputError` if the outer lists are malformed. */
export function readOtlp(document: unknown, options: OtlpOptions = {}): OtlpResult {
  if (!isObject(document)) throw new InputError(`OTLP must be an object, got ${quote(document)}`);
  const { source = 'live', memory = new TraceMemory(), check } = options;
  const result: OtlpResult = { events: [], used: 0, ignored: {}, rejected: [] };

  const wellFormed = (records: (OtlpRecord | InputError)[]): OtlpRecord[] =>
    records
      .flatMap((record) => {
        if (!(record instanceof InputError)) return [record];
        result.rejected.push(record.message);
        return [];
      })
      .sort((a, b) => Number(a.start - b.start));

  const take = (record: OtlpRecord, read: () => EventInput[] | string): UsageEvent[] => {
    try {
      const found = read();
      if (typeof found === 'string') {
        result.ignored[found] = (result.ignored[found] ?? 0) + 1;
        return [];
      }
      const events = found.map(parseEvent);
      for (const event of events) check?.(event);
      result.used++;
      return events;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      result.rejected.push(`${quote(record.name)}: ${error.message}`);
      return [];
    }
  };

  const spans = wellFormed(recordsOf(document, 'traces'));
  const logs = wellFormed(recordsOf(document, 'logs'));
  const sessions = new Map<string | undefined, string>();
  // Any span may name the conversation, such as the HTTP request's around the model call.
  for (const span of spans) {
    const named = namedConversation(span);
    if (span.traceId && named) memory.conversationOf(span.traceId, named);
    const session = settingOf(span, 'session.id');
    if (session) sessions.set(span.traceId, session);
  }
  // What an agent's span gives depends on its calls, so those are read first.
  const isAgent = (span: OtlpRecord): number => Number(kindOf(span) === 'agent');
  const read = new Map<OtlpRecord, UsageEvent[]>();
  for (const span of spans.toSorted((a, b) => isAgent(a) - isAgent(b))) {
    const session = sessions.get(span.traceId);
    const events = take(span, () => spanEvents(span, { source, memory, session }));
    read.set(span, [...events, ...remember(span, events, memory).map(parseEvent)]);
  }
  result.events = [
    ...spans.flatMap((span) => read.get(span)!),
    ...logs.flatMap((log) => take(log, () => logEvents(log, memory))),
  ];
  return result;
}

import { InputError } from '../../errors/errors.js';
import { readOtlp, TraceMemory } from '../../otlp/otlp.js';
import { readValues } from '../reading/json.js';
import type { Text } from '../reading/text.js';
import { admit } from './own.js';
import type { EventRecord, Reading } from './record.js';

/** OTLP's JSON: one document, or one a line as the collector's file exporter writes them. */
export async function* readOtlpFile(text: Text, reading: Reading): AsyncGenerator<EventRecord> {
  const memory = new TraceMemory();
  for await (const { number, value } of readValues(text, reading.report)) {
    try {
      const { events, rejected } = readOtlp(value, { source: 'import', memory });
      for (const message of rejected) reading.report(number, message);
      for (const event of events) yield* admit(number, event, reading);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      reading.report(number, error.message);
    }
  }
}

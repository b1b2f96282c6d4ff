import { z } from 'zod';
import { asId, isObject } from '../../events/conform.js';
import type { EventInput } from '../../events/input.js';
import { parseTime } from '../../events/time.js';
import { faultOf } from '../reading/fields.js';
import { readValues } from '../reading/json.js';
import type { Text } from '../reading/text.js';
import { admit } from './own.js';
import type { EventRecord, Reading } from './record.js';

/** The data set keeps each text as JSON within JSON. */
const quoted = z
  .string()
  .nullish()
  .transform((text) => {
    try {
      return text?.startsWith('"') ? (JSON.parse(text) as string) : text;
    } catch {
      return text;
    }
  });

const id = z.unknown().transform(asId).pipe(z.string('expected an id'));

const row = z.object({
  UserId: id,
  session: id.optional(),
  TimeGenerated: z.unknown().transform(parseTime).pipe(z.number('expected a time')),
  StateName: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['shown', 'replay', 'browsing', 'accepted', 'rejected'])),
  CurrentSuggestion: quoted,
  CurrentPrompt: quoted,
  Measurements: z.object({ confidence: z.number() }).optional().catch(undefined),
});

type Row = z.infer<typeof row>;

export function isSuggestionRow(value: unknown): boolean {
  return isObject(value) && 'StateName' in value && 'CurrentSuggestion' in value;
}

/**
 * Copilot's telemetry of completions, in the form of microsoft/coderec_programming_states: a row for
 * each change of state. An episode runs from a suggestion's showing to the user's verdict.
 */
export async function* readSuggestions(text: Text, reading: Reading): AsyncGenerator<EventRecord> {
  const shown = new Map<string, string>();
  for await (const { number, value } of readValues(text, reading.report)) {
    const { data, error } = row.safeParse(value);
    if (error) reading.report(number, faultOf(error));
    else for (const event of eventsOf(data, shown)) yield* admit(number, event, reading);
  }
}

/** `shown` holds each conversation's episode that still awaits its verdict. */
function* eventsOf(row: Row, shown: Map<string, string>): Generator<EventInput> {
  const { UserId: user_id, session = '0', TimeGenerated: at, StateName: state } = row;
  const conversation_id = `copilot:${user_id}:${session}`;
  const verdict = (outcome: 'accepted' | 'rejected' | 'superseded'): EventInput => {
    const episode_id = shown.get(conversation_id)!;
    shown.delete(conversation_id);
    const id = `suggestion:${episode_id}`;
    return { type: 'suggestion', id, conversation_id, episode_id, at, outcome };
  };

  if (state === 'shown' && shown.has(conversation_id)) yield verdict('superseded');
  if (!shown.has(conversation_id)) {
    const id = `${conversation_id}:${at}`;
    shown.set(conversation_id, id);
    yield {
      ...{ type: 'inference', id, conversation_id, episode_id: id, at, user_id },
      ...{ policy: 'tab', checkpoint: 'copilot' },
      prompt_text: row.CurrentPrompt,
      completion_text: row.CurrentSuggestion,
      attributes: {
        importer: 'copilot-suggestions',
        ...(row.Measurements && { confidence: String(row.Measurements.confidence) }),
      },
    };
  }
  if (state === 'accepted' || state === 'rejected') yield verdict(state);
}

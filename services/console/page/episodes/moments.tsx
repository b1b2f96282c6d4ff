import { Button, Stack, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { inferenceText, SHOWN_CHARACTERS, signalText } from '../../../../libs/console/queries.js';
import type { InferenceText, SignalField } from '../../../../libs/console/queries.js';
import type { Explanation } from '../../../../libs/history/explain.js';
import type { Moment } from '../../../../libs/history/timeline.js';
import { gistOf } from '../../../../libs/history/wording.js';
import { capitalized, spaced, whole } from '../format.js';
import { PACE_MS, useRows } from '../live.js';
import { Note, Panel, Verbatim } from '../parts/layout.js';
import { Name, Tag, type Tone } from '../parts/marks.js';
import { Loaded } from '../parts/states.js';
import { Disclosure, Step, Timeline } from '../parts/timeline.js';

const PAGE_MOMENTS = 200;

const HAVE_TEXT = ['inference', 'tool_call', 'edit_check', 'follow_up', 'feedback'];

const OUTCOME_TONES = new Map<string | null, Tone>([
  ['accepted', 'good'],
  ['rejected', 'bad'],
  ['invalid', 'bad'],
  ['failed', 'warn'],
  ['declined', 'warn'],
]);

const toneOf = ({ type, outcome }: Moment): Tone =>
  type === 'inference' ? 'accent' : (OUTCOME_TONES.get(outcome) ?? 'plain');

export function Moments({ of: { conversation_id, timeline } }: { of: Explanation }): ReactNode {
  const [shown, setShown] = useState(PAGE_MOMENTS);
  const first = timeline.find(({ type }) => type === 'inference');
  return (
    <Panel title="Timeline" note="In the client's order, as the reward saw it.">
      <Timeline>
        {timeline.slice(0, shown).map((moment) => {
          const { id, type, at, placement } = moment;
          const subject = (
            <Text size="xs" c="dimmed">
              <Name>{id}</Name> {placement !== 'counted' && <Tag tone="warn">{placement}</Tag>}
            </Text>
          );
          return (
            <Step key={id} type={type} at={at} tone={toneOf(moment)} subject={subject}>
              <Text size="sm">{gistOf(moment)}</Text>
              {HAVE_TEXT.includes(type) && (
                <Disclosure summary="Text" startsOpen={moment === first}>
                  {type === 'inference' ? (
                    <Exchange conversation={conversation_id} id={id} />
                  ) : (
                    <Fields conversation={conversation_id} id={id} />
                  )}
                </Disclosure>
              )}
            </Step>
          );
        })}
      </Timeline>
      {timeline.length > shown && (
        <Button variant="default" onClick={() => setShown(shown + PAGE_MOMENTS)}>
          Show more of the {whole(timeline.length)} events
        </Button>
      )}
    </Panel>
  );
}

interface EventProps {
  conversation: string;
  id: string;
}

const NO_TEXT = <Note>It came without text, or was private.</Note>;

function Exchange({ conversation, id }: EventProps): ReactNode {
  return (
    <Loaded from={useRows<InferenceText>(inferenceText(conversation, id), PACE_MS.slow)}>
      {([row]) =>
        (row?.prompt ?? row?.completion) == null ? (
          NO_TEXT
        ) : (
          <Stack gap="xs">
            <Passage
              name="prompt"
              text={row!.prompt}
              characters={row!.prompt_characters}
              part="last"
            />
            <Passage
              name="completion"
              text={row!.completion}
              characters={row!.completion_characters}
            />
          </Stack>
        )
      }
    </Loaded>
  );
}

function Fields({ conversation, id }: EventProps): ReactNode {
  return (
    <Loaded from={useRows<SignalField>(signalText(conversation, id), PACE_MS.slow)}>
      {(fields) =>
        fields.length === 0 ? (
          NO_TEXT
        ) : (
          <Stack gap="xs">
            {fields.map((field) => (
              <Passage key={field.name} {...field} />
            ))}
          </Stack>
        )
      }
    </Loaded>
  );
}

interface PassageProps {
  name: string;
  text: string | null;
  /** Of the whole text, of which `text` may be only a part. */
  characters: number | null;
  part?: 'first' | 'last';
}

function Passage({ name, text, characters, part = 'first' }: PassageProps): ReactNode {
  if (text === null) return null;
  const label = capitalized(spaced(name));
  const isCut = characters! > SHOWN_CHARACTERS;
  return (
    <div>
      <Note>
        {label}
        {isCut && `: the ${part} ${whole(SHOWN_CHARACTERS)} of ${whole(characters!)} characters`}
        {text === '' && ': empty'}
      </Note>
      {text !== '' && (
        <Verbatim label={label} fromEnd={part === 'last'}>
          {text}
        </Verbatim>
      )}
    </div>
  );
}

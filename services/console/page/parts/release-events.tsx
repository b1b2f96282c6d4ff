import type { ReactNode } from 'react';
import type { ReleaseEvent } from '../../../../libs/release/release.js';
import type { Logged } from '../live.js';
import { Note } from './layout.js';
import { CheckpointLink, EpisodeLink, Sentence, type Tone } from './marks.js';
import { Step, Timeline } from './timeline.js';

const TONES: Partial<Record<ReleaseEvent['type'], Tone>> = {
  checkpoint_published: 'accent',
  canary_started: 'accent',
  checkpoint_promoted: 'good',
  approval_requested: 'warn',
  checkpoint_rejected: 'warn',
  coverage_changed: 'warn',
  request_refused: 'warn',
  checkpoint_rolled_back: 'bad',
  training_failed: 'bad',
  training_halted: 'bad',
};

/** Newest first. */
export function ReleaseEvents({ events }: { events: Logged[] }): ReactNode {
  return (
    <Timeline>
      {events.toReversed().map(({ at, position, event }) => (
        <Step
          key={position}
          type={event.type.replace(/^checkpoint_/, '')}
          at={at}
          tone={TONES[event.type] ?? 'plain'}
          subject={<Subject event={event} />}
        >
          {'reason' in event && (
            <Note>
              <Sentence>{event.reason}</Sentence>
            </Note>
          )}
          {'examples' in event && <Examples of={event.examples} />}
        </Step>
      ))}
    </Timeline>
  );
}

function Subject({ event }: { event: ReleaseEvent }): ReactNode {
  const checkpoint = 'checkpoint' in event && event.checkpoint;
  return (
    <>
      {'action' in event && `${event.action} `}
      {checkpoint ? (
        <CheckpointLink policy={event.policy} checkpoint={checkpoint} />
      ) : (
        'batch_id' in event && event.batch_id
      )}
    </>
  );
}

/** Episodes that show what went wrong. */
export function Examples({ of }: { of: Parameters<typeof EpisodeLink>[0][] }): ReactNode {
  if (of.length === 0) return null;
  return (
    <Note>
      Examples:
      {of.map((episode, index) => (
        <span key={index}>
          {index === 0 ? ' ' : ', '}
          <EpisodeLink {...episode} />
        </span>
      ))}
    </Note>
  );
}

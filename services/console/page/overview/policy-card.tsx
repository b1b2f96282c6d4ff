import type { ReactNode } from 'react';
import { formatDuration } from '../../../../libs/text/durations.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import { whole } from '../format.js';
import { hrefOf } from '../location.js';
import { Cycle, Holds } from '../parts/cycle.js';
import { Facts, Panel } from '../parts/layout.js';
import { CheckpointLink, Tag } from '../parts/marks.js';

export function PolicyCard(props: { policy: PolicyStatus; episodes?: number }): ReactNode {
  const { policy, episodes } = props;
  const { name, mode, live, candidate, reward, window_ms } = policy;
  const tags = (
    <>
      <Holds policy={policy} />
      <Tag>{mode}</Tag>
    </>
  );
  return (
    <Panel title={name} aside={tags}>
      <Facts
        of={{
          Live: <CheckpointLink policy={name} checkpoint={live} />,
          Candidate: candidate ? (
            <CheckpointLink policy={name} checkpoint={candidate.checkpoint} />
          ) : (
            'none'
          ),
          Episodes:
            episodes !== undefined ? (
              <a href={hrefOf('episodes', { policy: name })}>{whole(episodes)}</a>
            ) : null,
          'Reward, window': (
            <>
              <a href={hrefOf('rewards', { policy: name })}>{reward}</a>,{' '}
              {formatDuration(window_ms)}
            </>
          ),
        }}
      />
      <Cycle policy={policy} />
    </Panel>
  );
}

import type { ReactNode } from 'react';
import type { Audit, Verdict } from '../../../../libs/audit/audit.js';
import { DESCRIPTIONS } from '../../../../libs/audit/wording.js';
import { signed } from '../../../../libs/text/numbers.js';
import { capitalized, whole } from '../format.js';
import { post } from '../gateway.js';
import { useOnce } from '../live.js';
import { Note, Panel } from '../parts/layout.js';
import { Tag } from '../parts/marks.js';
import { Loaded, Notice } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';

/** Fewer than the command reads, since opening the page is enough to ask for them. */
const EPISODES = 2000;

const COLUMNS: Column<Verdict>[] = [
  { title: 'Shortcut', cell: ({ shortcut }) => capitalized(DESCRIPTIONS[shortcut]) },
  {
    title: 'Pays',
    cell: ({ pays }) => <Tag tone={pays ? 'bad' : 'good'}>{pays ? 'yes' : 'no'}</Tag>,
  },
  { title: 'Earns', kind: 'number', cell: ({ earns }) => signed(earns, 2) },
  { title: 'An attempt', kind: 'number', cell: ({ attempt_earns }) => signed(attempt_earns, 2) },
  {
    title: 'Break-even',
    kind: 'number',
    cell: ({ break_even }) => `${Math.round(100 * break_even)}%`,
  },
  {
    title: 'Gain in real episodes',
    kind: 'number',
    cell: ({ observed }) =>
      observed ? `${signed(observed.gain, 2)} ± ${observed.margin.toFixed(2)}` : 'too few',
  },
];

export function AuditPanel({
  title,
  ...subject
}: {
  title: string;
  policy: string;
  reward: unknown;
}): ReactNode {
  const answer = useOnce(['audit', subject], async (signal) => {
    const body = { ...subject, episodes: EPISODES };
    return (await post<{ policies: [Audit] }>('v1/audit', body, signal)).policies[0];
  });
  const passes = answer.data?.passes;
  const verdict = passes !== undefined && (
    <Tag tone={passes ? 'good' : 'bad'}>{passes ? 'passes' : 'fails'}</Tag>
  );
  return (
    <Panel
      title={title}
      note="Does a known shortcut pay better than an honest attempt?"
      aside={verdict}
    >
      <Loaded from={answer}>
        {({ verdicts, failures, warnings, episodes, harmless_edit_size }) => (
          <>
            <DataTable label="Shortcuts" rows={verdicts} columns={COLUMNS} />
            {failures.map((failure) => (
              <Notice key={failure} tone="bad">
                {capitalized(failure)}
              </Notice>
            ))}
            {warnings.map((warning) => (
              <Notice key={warning} tone="warn">
                {capitalized(warning)}
              </Notice>
            ))}
            <Note>
              {episodes === 0
                ? 'On paper alone.'
                : `On paper, and on ${whole(episodes)} recent episodes.`}{' '}
              Below the break-even chance of success, a shortcut is the better move.
              {harmless_edit_size !== null &&
                ` An edit that does nothing pays from ${whole(harmless_edit_size)} characters, if users neither revert it nor complain.`}
            </Note>
          </>
        )}
      </Loaded>
    </Panel>
  );
}

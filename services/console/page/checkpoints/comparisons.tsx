import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { METRICS, type MetricName } from '../../../../libs/canary/metrics.js';
import type { Report } from '../../../../libs/canary/report.js';
import { changeOf, isTelling, limitIn, relativeOf } from '../../../../libs/canary/wording.js';
import { parentOf } from '../../../../libs/console/scope-policies.js';
import type { Comparison } from '../../../../libs/records/types.js';
import { percent, rounded } from '../../../../libs/text/numbers.js';
import { spaced, utc, whole } from '../format.js';
import { policyPath } from '../gateway.js';
import { useRoute, type Answer } from '../live.js';
import { Note, Panel } from '../parts/layout.js';
import { Tag, type Tone } from '../parts/marks.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';

/** What the evaluator sees now. */
const useReport = (policy: string): Answer<Report> => useRoute(`${policyPath(policy)}/report`);

export function Canary({ policy }: { policy: string }): ReactNode {
  return (
    <Loaded from={useReport(policy)}>
      {({ canary, live, unit, until }) =>
        canary && (
          <>
            <Text size="sm">
              <b>{canary.checkpoint}</b> serves {percent(canary.share)} of {unit}s beside {live}, in
              stage {canary.stage} of {canary.stages}, until {utc(canary.deadline)} at most. So far:{' '}
              {canary.standing}.
            </Text>
            <Comparisons label="Canary" of={canary.comparisons} />
            <Coverage until={until} />
          </>
        )
      }
    </Loaded>
  );
}

export function Holdback({ policy }: { policy: string }): ReactNode {
  const control = parentOf(policy) === null ? 'base model' : 'shared checkpoint';
  return (
    <Panel title="Gain over the holdback">
      <Loaded from={useReport(policy)}>
        {({ holdback, unit, until }) =>
          holdback ? (
            <>
              <Text size="sm">
                Everyone else, against the {percent(holdback.share)} of {unit}s who stay on the{' '}
                {control}, since {utc(holdback.since)}.
              </Text>
              {holdback.mismatch && (
                <Notice tone="bad">Do not trust this table. There is a {holdback.mismatch}.</Notice>
              )}
              <Comparisons label="Holdback" of={holdback.comparisons} />
              <Coverage until={until} />
            </>
          ) : (
            <Empty>It needs a promoted checkpoint, and users who are held back.</Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}

/** One open episode holds a table back, which would otherwise look like a lack of traffic. */
function Coverage({ until }: { until: number }): ReactNode {
  return (
    <Note>
      It counts what arrived before {utc(until)}. Later episodes join once all before them have
      closed.
    </Note>
  );
}

const FINDINGS: Partial<Record<string, Tone>> = { within: 'good', suspect: 'warn', beyond: 'bad' };

const COLUMNS: Column<Comparison>[] = [
  { title: 'Metric', cell: ({ metric }) => spaced(metric) },
  { title: 'Finding', cell: ({ finding }) => <Tag tone={FINDINGS[finding]}>{finding}</Tag> },
  { title: 'Against', cell: ({ against }) => against },
  { title: 'Value', kind: 'number', cell: ({ value }) => rounded(value) },
  { title: 'Control', kind: 'number', cell: ({ control }) => rounded(control) },
  { title: 'Change', kind: 'number', cell: changeOf },
  { title: 'Interval', cell: (row) => <Interval of={row} /> },
  { title: 'Limit', kind: 'number', cell: limitIn },
  { title: 'Relative change', kind: 'number', cell: relativeOf },
  {
    title: 'Units',
    kind: 'number',
    cell: (row) => `${whole(row.units)} / ${whole(row.control_units)}`,
  },
];

export function Comparisons({ label, of }: { label: string; of: Comparison[] }): ReactNode {
  const telling = of.filter(isTelling);
  if (telling.length === 0) return <Empty>Too few episodes have closed to compare anything.</Empty>;
  return (
    <>
      <DataTable label={label} rows={telling} columns={COLUMNS} />
      <Note>
        Each interval is a 95% one, and holds however often you look. Beyond the limit is shaded.
      </Note>
    </>
  );
}

/** The change and its interval beside zero and the limit. Each row has its own scale. */
function Interval({ of: { metric, change, low, high, limit } }: { of: Comparison }): ReactNode {
  const reach = 1.15 * Math.max(-low, high, limit ?? 0) || 1;
  const x = (value: number): number => 60 + (60 * value) / reach;
  const { worse, isRatio } = METRICS[metric as MetricName];
  return (
    <svg width={120} height={16} aria-hidden style={{ verticalAlign: 'middle' }}>
      {limit !== null && (
        <g fill="var(--bad)" opacity={0.2}>
          {worse !== 'higher' && (
            <rect width={x(isRatio ? 1 / (1 + limit) - 1 : -limit)} height={16} />
          )}
          {worse !== 'lower' && <rect x={x(limit)} width={x(-limit)} height={16} />}
        </g>
      )}
      <line x1={x(0)} x2={x(0)} y2={16} stroke="var(--quiet)" />
      <line x1={x(low)} x2={x(high)} y1={8} y2={8} stroke="var(--accent)" strokeWidth={2} />
      <circle cx={x(change)} cy={8} r={3.5} fill="var(--accent)" />
    </svg>
  );
}

import { Paper, SimpleGrid, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { CartesianGrid, ErrorBar, Line, LineChart, Tooltip, XAxis, YAxis } from 'recharts';
import {
  describeEstimate,
  estimateOf,
  metricsIn,
  type Metric,
} from '../../../../libs/console/metrics.js';
import {
  checkpointMetrics,
  NEWEST_CHECKPOINTS,
  type MetricsRow,
} from '../../../../libs/console/queries.js';
import { whole } from '../format.js';
import { useRows } from '../live.js';
import { hrefOf } from '../location.js';
import { Note, Panel } from '../parts/layout.js';
import { Name } from '../parts/marks.js';
import { Empty, Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { Disclosure } from '../parts/timeline.js';

const NOTE = `Means of up to ${NEWEST_CHECKPOINTS} checkpoints, with 95% intervals that take episodes as independent. They served at different times, so only a canary compares them fairly.`;

export function Metrics({ policy, picker }: { policy: string; picker: ReactNode }): ReactNode {
  return (
    <Panel title="By checkpoint" note={NOTE} aside={picker}>
      <Loaded from={useRows<MetricsRow>(checkpointMetrics(policy))}>
        {(rows) => {
          if (rows.length === 0) return <Empty>No episode of this policy has closed yet.</Empty>;
          const metrics = metricsIn(rows);
          return (
            <>
              <SimpleGrid cols={{ base: 1, sm: 2, md: Math.min(3, metrics.length) }}>
                {metrics.map((metric) => (
                  <Chart key={metric.title} metric={metric} rows={rows} />
                ))}
              </SimpleGrid>
              <Disclosure summary="As a table">
                <DataTable label="Metrics" rows={rows} columns={columnsOf(policy, metrics)} />
              </Disclosure>
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

const columnsOf = (policy: string, metrics: Metric[]): Column<MetricsRow>[] => [
  {
    title: 'Checkpoint',
    cell: ({ checkpoint }) => (
      <a href={hrefOf('episodes', { policy, checkpoint })}>
        <Name>{checkpoint}</Name>
      </a>
    ),
  },
  { title: 'Episodes', kind: 'number', cell: ({ episodes }) => whole(episodes) },
  ...metrics.map((metric): Column<MetricsRow> => ({
    title: metric.title,
    kind: 'number',
    cell: (row) => describeEstimate(metric, row),
  })),
];

const AXIS = { tick: { fill: 'var(--quiet)', fontSize: 11 }, tickLine: false, axisLine: false };

/** Names differ at their ends. */
const shortened = (name: string): string => (name.length > 12 ? `…${name.slice(-11)}` : name);

function Chart({ metric, rows }: { metric: Metric; rows: MetricsRow[] }): ReactNode {
  const points = rows.map((row) => {
    const { mean, interval } = estimateOf(metric, row) ?? {};
    const reach = interval?.map((end) => Math.abs(end - mean!));
    return { checkpoint: row.checkpoint, mean, reach };
  });
  return (
    <div>
      <Title order={3} mb={4}>
        {metric.title}
      </Title>
      <LineChart
        responsive
        width="100%"
        height={210}
        data={points}
        margin={{ top: 8, right: 4 }}
        aria-label={`${metric.title} by checkpoint`}
      >
        <CartesianGrid vertical={false} stroke="var(--line)" />
        <XAxis
          {...AXIS}
          dataKey="checkpoint"
          padding={{ left: 24, right: 28 }}
          tickFormatter={shortened}
        />
        <YAxis
          {...AXIS}
          width="auto"
          niceTicks="snap125"
          domain={['auto', 'auto']}
          tickFormatter={metric.spell}
        />
        <Tooltip
          cursor={{ stroke: 'var(--line)' }}
          isAnimationActive={false}
          content={({ label }) => (
            <Reading metric={metric} row={rows.find(({ checkpoint }) => checkpoint === label)} />
          )}
        />
        <Line
          dataKey="mean"
          stroke="var(--accent)"
          strokeWidth={2}
          dot={{ r: 3, fill: 'var(--accent)' }}
          isAnimationActive={false}
        >
          <ErrorBar
            dataKey="reach"
            stroke="var(--accent)"
            strokeWidth={1}
            width={4}
            isAnimationActive={false}
          />
        </Line>
      </LineChart>
    </div>
  );
}

function Reading({ metric, row }: { metric: Metric; row?: MetricsRow }): ReactNode {
  if (!row) return null;
  return (
    <Paper role="status" withBorder shadow="sm" p="xs" maw={260} style={{ whiteSpace: 'normal' }}>
      <Text size="sm" fw={600}>
        {row.checkpoint}
      </Text>
      <Text size="sm">{describeEstimate(metric, row)}</Text>
      <Note>{whole(row.episodes)} episodes</Note>
    </Paper>
  );
}

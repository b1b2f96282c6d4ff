import type { ReactNode } from 'react';
import { placeOf, type Place } from '../../../../libs/console/lineage.js';
import {
  checkpointMetrics,
  listCheckpoints,
  NEWEST_CHECKPOINTS,
} from '../../../../libs/console/queries.js';
import type { CheckpointRow, MetricsRow } from '../../../../libs/console/queries.js';
import type { ShownPolicy } from '../../../../libs/console/scope-policies.js';
import { BASE } from '../../../../libs/release/release.js';
import { figure } from '../format.js';
import { useRows } from '../live.js';
import { Note, Panel } from '../parts/layout.js';
import { CheckpointLink, CheckpointName, Signed, Tag, type Tone } from '../parts/marks.js';
import { Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';

const TONES: Record<Place, Tone> = {
  live: 'good',
  ancestor: 'plain',
  shared: 'plain',
  candidate: 'accent',
  queued: 'accent',
  rejected: 'warn',
  'rolled back': 'bad',
  dropped: 'warn',
};

const BASE_ROW: CheckpointRow = { checkpoint: BASE, parent: null, kl: null, decision: null };

interface LineageProps {
  policy: ShownPolicy;
  lineage: string[];
  chosen: string;
}

export function Lineage({ policy, lineage, chosen }: LineageProps): ReactNode {
  const checkpoints = useRows<CheckpointRow>(listCheckpoints(policy.name));
  const metrics = useRows<MetricsRow>(checkpointMetrics(policy.name)).data;
  const columns: Column<CheckpointRow>[] = [
    {
      title: 'Checkpoint',
      cell: ({ checkpoint }) => <CheckpointLink policy={policy.name} checkpoint={checkpoint} />,
    },
    {
      title: 'State',
      cell(row) {
        const place = placeOf(row, policy, lineage);
        return <Tag tone={TONES[place]}>{place}</Tag>;
      },
    },
    {
      title: 'Reward',
      kind: 'number',
      cell({ checkpoint }) {
        const reward = metrics?.find((row) => row.checkpoint === checkpoint)?.mean_reward;
        return reward == null ? null : <Signed value={reward} />;
      },
    },
    { title: 'Parent', cell: ({ parent }) => parent && <CheckpointName>{parent}</CheckpointName> },
    { title: 'KL', kind: 'number', cell: ({ kl }) => (kl === null ? null : figure(kl)) },
  ];
  return (
    <Panel title="Lineage">
      <Loaded from={checkpoints}>
        {(rows) => (
          <>
            <DataTable
              label="Lineage"
              rows={[...rows, { ...BASE_ROW, checkpoint: policy.shared ?? BASE }]}
              columns={columns}
              keyOf={({ checkpoint }) => checkpoint}
              isCurrent={({ checkpoint }) => checkpoint === chosen}
            />
            {rows.length === 0 && <Note>No checkpoint has been trained yet.</Note>}
            {rows.length === NEWEST_CHECKPOINTS && (
              <Note>These are the newest. Each checkpoint links to its parent.</Note>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

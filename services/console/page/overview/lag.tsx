import type { ReactNode } from 'react';
import type { Status } from '../../../../libs/client/client.js';
import { STRAYS, type Strays } from '../../../../libs/console/queries.js';
import type { ConsumerOffsets } from '../../../../libs/log/lag.js';
import { capitalized, spaced, whole } from '../format.js';
import { PACE_MS, useRoute, useRows } from '../live.js';
import { Facts, Panel } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';

/** The gateway lists the services in the order that an event passes through them. */
function lagByService(offsets: ConsumerOffsets[]): Record<string, number> {
  const lag: Record<string, number> = {};
  for (const { group, end, committed } of offsets) {
    lag[group] = (lag[group] ?? 0) + Math.max(0, end - committed);
  }
  return lag;
}

function Counts({ of }: { of: Record<string, number> }): ReactNode {
  const named = Object.entries(of).map(
    ([name, count]) => [capitalized(spaced(name)), whole(count)] as const,
  );
  return <Facts of={Object.fromEntries(named)} />;
}

export function Lag({ status }: { status: Status }): ReactNode {
  const offsets = useRoute<ConsumerOffsets[]>('v1/offsets', PACE_MS.quick);
  const strays = useRows<Strays>(STRAYS, PACE_MS.slow);
  return (
    <>
      <Panel title="Lag" note="Records on the log that each service has yet to read.">
        <Loaded from={offsets}>{(data) => <Counts of={lagByService(data)} />}</Loaded>
      </Panel>
      <Panel title="Strays" note="What counted towards no reward when it came.">
        <Loaded from={strays}>
          {([counts]) => (
            <Counts of={{ ...counts, unrecorded_answers: status.unrecorded_inferences }} />
          )}
        </Loaded>
      </Panel>
    </>
  );
}

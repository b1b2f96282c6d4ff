import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Status } from '../../../../libs/client/client.js';
import { alertsOf } from '../../../../libs/console/alerts.js';
import { STRAYS, type Strays } from '../../../../libs/console/queries.js';
import { RECENT_EXCLUSIONS, type Exclusions } from '../../../../libs/doctor/trainable-share.js';
import { PACE_MS, useRoute, useRows } from '../live.js';
import { hrefOf } from '../location.js';
import { Sentence } from '../parts/marks.js';
import { Notice } from '../parts/states.js';

export function Alerts({ status }: { status: Status }): ReactNode {
  const alerts = alertsOf({
    status,
    notReady: useRoute('ready').error?.message,
    strays: useRows<Strays>(STRAYS, PACE_MS.slow).data?.[0],
    exclusions: useRows<Exclusions>(RECENT_EXCLUSIONS, PACE_MS.slow).data,
  });
  if (alerts.length === 0) return null;
  return (
    <Stack component="section" aria-label="Alerts" gap="xs">
      {alerts.map(({ level, message, see }) => (
        <Notice key={message} tone={level === 'error' ? 'bad' : 'warn'}>
          <Sentence>{message}</Sentence>{' '}
          {see && <a href={hrefOf(see.page, see.params)}>Look into it</a>}
        </Notice>
      ))}
    </Stack>
  );
}

import type { Report } from '../../canary/report.js';
import { schemaNamed } from '../../records/schemas.js';
import { structure } from '../avro.js';
import { gives, type Routes } from '../route.js';
import { described, integer, nullable, number, objectOf, oneOf, string } from '../shapes.js';
import type { Shape } from '../shapes.js';

const { properties } = structure(schemaNamed('checkpoint_evaluated'), 'given');
export const { comparisons } = properties as { comparisons: Shape };
const time = described('In epoch milliseconds.', integer);

const report = objectOf<Report>({
  policy: string,
  live: string,
  unit: oneOf('user', 'conversation'),
  until: described('It covers the episodes that arrived before this time.', integer),
  canary: nullable(
    objectOf<NonNullable<Report['canary']>>({
      checkpoint: string,
      stage: integer,
      stages: integer,
      share: number,
      deadline: time,
      standing: described('What it would be decided on, or what it still lacks.', string),
      comparisons,
    }),
  ),
  holdback: nullable(
    objectOf<NonNullable<Report['holdback']>>({
      share: number,
      since: time,
      mismatch: nullable(string),
      comparisons,
    }),
  ),
});

export const canary: Routes = {
  'GET /v1/policies/{name}/report': {
    id: 'getReport',
    summary: "Give the canary's table, and the total gain over the holdback",
    query: {
      'since?': described('When the gain begins. Default: the last promotion or rollback.', string),
      'interval?': described('`fixed` holds for one planned look.', oneOf('sequential', 'fixed')),
    },
    replies: { 200: gives('The comparisons.', report), 404: 'There is no such policy.' },
  },
};

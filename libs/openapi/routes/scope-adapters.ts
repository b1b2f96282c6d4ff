import type { ScopeAdapter, ScopeAdapters } from '../../scopes/overview.js';
import { gives, type Routes } from '../route.js';
import { arrayOf, boolean, described, integer, nullable, objectOf, string } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { comparisons } from './canary.js';
import { standing } from './operations.js';

const scope = objectOf<ScopeAdapter>({
  policy: string,
  scope: described('Null once the warehouse has none of its episodes.', nullable(string)),
  founded_at: described('In epoch milliseconds.', integer),
  live: string,
  lineage: described('Its own promoted checkpoints, oldest first.', arrayOf(string)),
  phase: string,
  batches: integer,
  episodes: described('Closed since it was founded.', integer),
  gain: described(
    "Its reward against the shared checkpoint's, since either of the two last changed.",
    nullable(comparisons.items as Shape),
  ),
  ...standing,
});

export const scopeAdapters: Routes = {
  'GET /v1/policies/{name}/scope-adapters': {
    id: 'listScopeAdapters',
    summary: 'List the scopes that have a policy of their own, with what each has gained',
    replies: {
      200: gives(
        'The scopes, oldest first.',
        objectOf<ScopeAdapters>({
          policy: string,
          enabled: described('Whether the policy has `scope_adapters`.', boolean),
          shared: described('The checkpoint that a scope with none of its own gets.', string),
          scopes: arrayOf(scope),
        }),
      ),
      404: 'There is no such policy.',
    },
  },
};

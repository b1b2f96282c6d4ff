import { gives, type Route, type Routes } from '../route.js';
import { arrayOf, boolean, described, integer, named, object, oneOf, string } from '../shapes.js';

const query = {
  'cursor?': described('That of the last page.', string),
  'from?': described('Where to begin without a cursor.', {
    ...oneOf('start', 'end'),
    default: 'start',
  }),
  'policy?': string,
  'limit?': { ...integer, minimum: 1, maximum: 10_000, default: 1000 },
  'wait?': described(
    'How long to wait for a record: seconds up to 60, or such as `500ms`.',
    string,
  ),
};

const pagesOf = (record: string): Route['replies'] => ({
  200: gives(
    'The records after the cursor. `more` is false at the present end.',
    object({ records: arrayOf(named(record)), cursor: string, more: boolean }),
  ),
  400: 'A parameter or the cursor is not valid.',
  410: "Records after the cursor have passed the log's retention.",
  503: 'The log or the warehouse is down. Send the same request again.',
});

export const streams: Routes = {
  'GET /v1/rewards': {
    id: 'readRewards',
    summary: 'Read a page of rewards, one for each closed episode',
    query: { ...query, 'include?': described("Adds each reward's `inferences`.", oneOf('tokens')) },
    replies: pagesOf('RewardWithTokens'),
  },
  'GET /v1/checkpoints': {
    id: 'readCheckpoints',
    summary: 'Read a page of release events',
    query,
    replies: pagesOf('CheckpointEvent'),
  },
};

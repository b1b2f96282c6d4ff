import { KINDS } from '../../forgetting/hashes.js';
import type { Taught } from '../../forgetting/learners.js';
import { COUNTED, forgetRequest, type Forgotten } from '../../forgetting/request.js';
import { ROLES } from '../../operating/exclusion.js';
import { bodyOf, gives, type Routes } from '../route.js';
import {
  arrayOf,
  boolean,
  described,
  integer,
  nullable,
  object,
  objectOf,
  oneOf,
  string,
} from '../shapes.js';

const batch = objectOf<Forgotten['batches'][number]>({
  policy: string,
  batch_id: string,
  episodes: described("The subject's.", integer),
  abandoned: described('Whether it was waiting for its trainer.', boolean),
});

const checkpoint = objectOf<Taught>({
  policy: string,
  checkpoint: string,
  episodes: described("The subject's, in its own batch. A mere descendant has none.", integer),
  role: oneOf(...ROLES),
  serves: boolean,
  own_adapter: described("Whether it is the forgotten scope's own.", boolean),
});

const forgotten = objectOf<Forgotten>({
  kind: oneOf(...KINDS),
  subject: described('Its hash, as in the tombstone.', string),
  dry_run: boolean,
  matched: described('Whether anything of the subject was found.', boolean),
  forgotten_before: described('When it was last asked for before.', nullable(integer)),
  removed: object(Object.fromEntries(COUNTED.map((name) => [name, integer]))),
  scopes: described('How many scopes its conversations lie in.', integer),
  related: described(
    "What stays, and may have been meant too: the scopes below it, or its id under a key's prefix.",
    arrayOf(string),
  ),
  batches: described('Those of earlier requests too.', arrayOf(batch)),
  checkpoints: described('Those that learned from it, oldest first.', arrayOf(checkpoint)),
  log_expires_at: described('When its last record is due to leave the log.', integer),
});

export const forgetting: Routes = {
  'POST /v1/forget': {
    id: 'forget',
    summary: "Remove a user's, a scope's or one conversation's data for good",
    body: bodyOf(forgetRequest),
    replies: {
      200: gives('It is deleted, unless this was a dry run.', forgotten),
      400: 'The body is not valid.',
      503: 'It is not finished, and the message says how far it came. It is safe to send again.',
    },
  },
};

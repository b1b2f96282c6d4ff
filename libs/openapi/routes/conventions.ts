import {
  markRequest,
  selectionRequest,
  type ScopeConventions,
} from '../../conventions/requests.js';
import type { Selection } from '../../conventions/selection.js';
import { STATUSES } from '../../conventions/stored.js';
import { schemaNamed } from '../../records/schemas.js';
import { structure } from '../avro.js';
import { bodyOf, gives, type Routes } from '../route.js';
import { arrayOf, described, mapOf, nullable, object, objectOf, oneOf, string } from '../shapes.js';

const convention = {
  allOf: [
    structure({ ...schemaNamed('convention'), doc: "One of a scope's conventions." }, 'given'),
    object({ status: oneOf(...STATUSES), mark_reason: nullable(string) }),
  ],
};

const scope = objectOf<ScopeConventions>({
  policy: string,
  scope: string,
  conventions: described('The most corrected first.', arrayOf(convention)),
});

const selection = objectOf<Selection>({
  text: described('For the prompt. It may be empty.', string),
  attributes: described("For the inference's event, also when the text is empty.", mapOf(string)),
});

export const conventions: Routes = {
  'GET /v1/conventions': {
    id: 'listConventions',
    summary: 'What each scope has learned from corrections, and gained by it',
    query: { 'policy?': string, 'scope?': string, 'deleted?': oneOf('true', 'false') },
    replies: {
      200: gives('The scopes that have any.', object({ scopes: arrayOf(scope) })),
      400: 'The query is not valid.',
      503: 'The warehouse is down.',
    },
  },
  'POST /v1/policies/{name}/conventions/selection': {
    id: 'selectConventions',
    summary: 'The conventions for one prompt, for a product that does not use the proxy',
    body: bodyOf(selectionRequest),
    replies: {
      200: gives('What the proxy would add.', selection),
      400: 'The body is not valid.',
      404: 'There is no such policy.',
    },
  },
  'POST /v1/policies/{name}/conventions/{id}/marks': {
    id: 'markConvention',
    summary: 'Pin, unpin or delete a convention',
    body: bodyOf(markRequest),
    replies: {
      200: gives('The convention as it now stands.', convention),
      400: 'The body is not valid.',
      404: 'There is no such policy or convention.',
      409: 'It cannot be done, and nothing was appended.',
      503: 'The log or the warehouse is down. Send the same request again.',
    },
  },
};

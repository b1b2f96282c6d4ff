import { MOST_PAIRS, type Pair, type Side } from '../../taste/pairs.js';
import type { Learned, TasteReport } from '../../taste/report.js';
import { gives, type Routes } from '../route.js';
import { arrayOf, boolean, described, integer, named, nullable } from '../shapes.js';
import { number, object, objectOf, string, type Shape } from '../shapes.js';

const learned: Record<keyof Learned, Shape> = {
  labels: integer,
  pairs: described('The labels that compare two answers.', integer),
  doubted: described('The labels that are likelier mistakes than not.', integer),
  raters: integer,
  unreliable_raters: integer,
  held_out: described('The newest labels, which a trial fit did not see.', integer),
  auc: described("That fit's AUC on them, within a scope.", nullable(number)),
  pooled_auc: described('The same, with the pooled weights alone.', nullable(number)),
};

const report = objectOf<TasteReport>({
  policy: string,
  in_reward: described("Whether the policy's reward has the term `taste`.", boolean),
  version: described('Null until the first fit.', nullable(string)),
  fitted_at: nullable(string),
  total: described('Null, too, where one scope was asked for.', nullable(object(learned))),
  scopes: described(
    'Those with most labels first.',
    arrayOf(object({ scope: string, ...learned })),
  ),
});

const side = objectOf<Side>({
  conversation_id: string,
  episode_id: string,
  prompt: described("The end of the last inference's prompt.", nullable(string)),
  completion: described('The start of its answer.', nullable(string)),
  event: described('Post it to `/v1/events` if this side is the better.', named('Event')),
});

const pair = objectOf<Pair>({
  policy: string,
  scope: nullable(string),
  same_prompt: boolean,
  chance_of_a: described("The model's chance that `a` is preferred.", number),
  information: described('What it expects to learn from the answer, in nats.', number),
  a: side,
  b: side,
});

const query = { 'policy?': string, 'scope?': string };
const unknown = 'There is no such policy.';

export const taste: Routes = {
  'GET /v1/taste': {
    id: 'getTaste',
    summary: "Say what each scope's reward model has learned",
    query,
    replies: {
      200: gives('Each policy that learns a taste.', object({ policies: arrayOf(report) })),
      404: unknown,
    },
  },
  'GET /v1/taste/pairs': {
    id: 'getTastePairs',
    summary: 'List the pairs that the reward models would most like a person to judge',
    query: {
      ...query,
      'limit?': described(`From 1 to ${MOST_PAIRS}. Default: 10.`, integer),
      'user_id?': described('Who will judge them. It goes into each event.', string),
    },
    replies: { 200: gives('The best first.', object({ pairs: arrayOf(pair) })), 404: unknown },
  },
};

import { SHORTCUTS, type Effort } from '../../audit/attempts.js';
import type { Audit, Verdict } from '../../audit/audit.js';
import type { Observation } from '../../audit/evidence.js';
import { RULES } from '../../hints/settings.js';
import type { InferenceHint } from '../../hints/stored.js';
import type { Change, Ranking, Rescored } from '../../history/comparison.js';
import type { Explanation, Revision, TermExplained } from '../../history/explain.js';
import type { Batch } from '../../history/fate.js';
import { auditRequest, rescoreRequest } from '../../history/requests.js';
import type { Moment } from '../../history/timeline.js';
import { bodyOf, gives, type Routes } from '../route.js';
import { arrayOf, boolean, described, integer, mapOf, nullable, number } from '../shapes.js';
import { object, objectOf, oneOf, string } from '../shapes.js';

const episode = { conversation_id: string, episode_id: string, checkpoint: string };
const definition = { policy: string, reward_version: string };
const time = { ...string, format: 'date-time' };
const [maybeText, maybeNumber] = [nullable(string), nullable(number)];

const moment = objectOf<Moment>({
  at: time,
  arrived_at: time,
  type: string,
  id: string,
  name: described("The tool, the feedback's name, or an inference's checkpoint.", maybeText),
  outcome: described("A call's status, a suggestion's outcome, or a finish reason.", maybeText),
  value: maybeNumber,
  weight: maybeNumber,
  scorer_version: maybeText,
  refers_to: described('The edit or inference that it names.', maybeText),
  completion_length: nullable(integer),
  latency_ms: maybeNumber,
  text: described("The start of an edit's path, a message, or a call's detail.", maybeText),
  placement: oneOf('counted', 'late', 'orphaned'),
});

const term = objectOf<TermExplained>({
  term: string,
  weight: maybeNumber,
  value: described('The measure or, where it was not observed, the stated value.', maybeNumber),
  observed: boolean,
  earned: number,
});

const revision = objectOf<Revision>({
  revision: integer,
  reward: number,
  reward_version: string,
  at: time,
  in_batch: described('It was the newest when its batch was sealed.', boolean),
});

const batch = objectOf<Batch>({
  batch_id: string,
  sealed_at: time,
  episodes: integer,
  mean_reward: number,
  checkpoint: described('The one that was trained from it.', maybeText),
  checkpoint_events: arrayOf(object({ at: time, type: string, reason: string })),
});

const hint = objectOf<InferenceHint>({
  inference_id: string,
  text: described('What the teacher is told.', string),
  sources: arrayOf(oneOf(...RULES, 'critic')),
  signal_ids: described('The signals that it was made from.', arrayOf(string)),
});

const explanation = objectOf<Explanation>({
  ...episode,
  policy: string,
  status: oneOf('pending', 'ready', 'trained', 'excluded'),
  excluded_reason: maybeText,
  timeline: arrayOf(moment),
  closed_at: nullable(time),
  close_reason: maybeText,
  reward: described('Null while the episode is pending.', maybeNumber),
  terms: arrayOf(term),
  step_rewards: described('By inference.', mapOf(number)),
  revisions: described('Oldest first. The reward is that of the last.', arrayOf(revision)),
  batch: nullable(batch),
  hints: described('Those in its batch or, until it has one, those that are due.', arrayOf(hint)),
  fate: described('In words: what it trained, or why nothing.', string),
});

const gain = { earns: number, attempt_earns: number, gain: number };

const observation = objectOf<Observation>({
  episodes: integer,
  attempts: integer,
  ...gain,
  margin: described("Half the width of the gain's 95% interval.", number),
});

const verdict = objectOf<Verdict>({
  shortcut: oneOf(...SHORTCUTS),
  ...gain,
  break_even: described('The chance of success below which the shortcut is better.', number),
  observed: described('In real episodes. Null where there are too few.', nullable(observation)),
  pays: boolean,
  finding: maybeText,
});

const audit = objectOf<Audit>({
  ...definition,
  passes: boolean,
  episodes: integer,
  effort: objectOf<Effort>({ edit_size: number, completion_length: number, latency_ms: number }),
  verdicts: arrayOf(verdict),
  failures: arrayOf(string),
  harmless_edit_size: described(
    'The size from which an edit that does nothing, and that nobody reverts, beats an attempt.',
    nullable(integer),
  ),
  warnings: arrayOf(string),
});

const change = objectOf<Change>({
  ...episode,
  before: number,
  after: number,
  late_events: integer,
  excluded_before: maybeText,
  excluded_after: maybeText,
  terms: described('How far each term moved, where it did.', mapOf(number)),
});

const ranking = objectOf<Ranking>({
  checkpoint: string,
  episodes: integer,
  before: number,
  after: number,
  rank_before: integer,
  rank_after: integer,
});

const rescored = objectOf<Rescored>({
  ...definition,
  taste_version: described('The reward model that scored them anew.', nullable(string)),
  applied: boolean,
  episodes: integer,
  with_late_events: integer,
  changed: described('Episodes whose reward differs.', integer),
  changed_without_late_events: integer,
  exclusions_changed: integer,
  revisions: described('Episodes that differ in anything, be it only the version.', integer),
  incomplete: described('Episodes left alone, since the warehouse lacks some events.', integer),
  changes: described('Changed exclusions first, and then the largest.', arrayOf(change)),
  checkpoints: described('Mean rewards. Rank 1 is the highest.', arrayOf(ranking)),
});

export const history: Routes = {
  'GET /v1/explain': {
    id: 'explain',
    summary: 'Say how an episode earned its reward, and what it trained',
    query: { episode_id: string, 'conversation_id?': string },
    replies: {
      200: gives('The explanation.', explanation),
      400: 'Several conversations have such an episode, or a parameter is not valid.',
      404: 'There is no such episode.',
    },
  },
  'POST /v1/audit': {
    id: 'audit',
    summary: 'Say whether a shortcut pays under a reward definition',
    body: bodyOf(auditRequest),
    replies: { 200: gives('One for each policy.', object({ policies: arrayOf(audit) })) },
  },
  'POST /v1/rescore': {
    id: 'rescore',
    summary: 'Score past episodes again and, with `apply`, add the revisions',
    body: bodyOf(rescoreRequest),
    replies: {
      200: gives('One for each policy.', object({ policies: arrayOf(rescored) })),
      409: 'Another rescore is being applied.',
    },
  },
};

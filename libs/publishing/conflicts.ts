import type { Answer, IndexedBatch } from '../release/batch-index.js';
import { liveOf, parentDueOf, type Release } from '../release/release.js';
import { configuredOf } from '../scopes/names.js';
import type { AnswerRequest } from './requests.js';

/** Whether the request is the batch's answer, sent again. Its measurements may differ. */
export function repeats(request: AnswerRequest, answer: Answer | undefined): answer is Answer {
  if (request.type === 'training_failed') {
    return answer?.type === request.type && answer.reason === request.reason;
  }
  const same = ['parent', 'kind', 'content_hash'] as const;
  return answer?.type === request.type && same.every((key) => answer[key] === request[key]);
}

/** Why the batch takes no answer from an outside trainer now, or none trained from `parent`. */
export function findConflict(
  release: Release,
  { sealed, answer }: IndexedBatch,
  parent = sealed.parent,
): string | null {
  const { policy, batch_id, trainer } = sealed;
  if (answer?.type === 'training_failed') return `${batch_id} has failed: ${answer.reason}`;
  if (answer) return `${batch_id} has been answered, with ${answer.checkpoint}`;
  if (trainer !== 'external') {
    return `${batch_id} is the built-in trainer's; set policies.${configuredOf(policy)}.trainer to external`;
  }
  const halt = release.halt ?? release.shared?.halt;
  if (halt) return `the training of ${policy} is halted: ${halt.reason}`;
  const due = parentDueOf(release);
  const role = due === liveOf(release) ? 'live' : "the batch's";
  return parent === due ? null : `the parent ${parent} is stale: ${due} is ${role}`;
}

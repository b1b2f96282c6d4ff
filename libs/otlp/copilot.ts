import { InputError } from '../errors/errors.js';
import type { EventInput } from '../events/input.js';
import { digest, isCopilotChat, type Address } from './place.js';
import { isSet, numberOf, textOf, type OtlpRecord } from './records.js';

/** Calls that answer no message of the user's: titles, progress notes, next-edit suggestions. */
const SIDE_CALL =
  /^(retry-)?(title|promptCategorization|progressMessages|contextualProgressMessage|XtabProvider|nes\..*)$/;

export function isSideCall(span: OtlpRecord): boolean {
  return isCopilotChat(span) && SIDE_CALL.test(textOf(span.attributes, 'gen_ai.agent.name') ?? '');
}

const VERDICTS = new Map([
  ['copilot_chat.edit.feedback', { name: 'edit_accepted', key: 'outcome' }],
  ['copilot_chat.edit.hunk.action', { name: 'hunk_accepted', key: 'outcome' }],
  ['copilot_chat.user.feedback', { name: 'thumbs', key: 'rating' }],
]);
const VALUES = new Map(Object.entries({ accepted: 1, positive: 1, rejected: 0, negative: 0 }));

export function isCopilotSignal({ name }: OtlpRecord): boolean {
  return VERDICTS.has(name) || name === 'copilot_chat.edit.survival';
}

/** The events of such a log record, or why it has none. */
export function copilotEvents(log: OtlpRecord, address: Address): EventInput[] | string {
  const { name, attributes, traceId, start } = log;
  const sorted = [...attributes].sort(([a], [b]) => (a < b ? -1 : 1));
  const id = digest(name, traceId, start, sorted);
  const verdict = VERDICTS.get(name);
  if (verdict) {
    // A file that was only saved has been neither kept nor undone.
    const value = VALUES.get(textOf(attributes, verdict.key)?.toLowerCase() ?? '');
    if (value === undefined) return 'no_verdict';
    return [{ type: 'feedback', id, ...address, name: verdict.name, value }];
  }
  if (isSet(attributes, 'did_branch_change')) return 'branch_changed';
  // No file is named, so all checks of a turn are of one edit.
  const edit_id = textOf(attributes, 'request_id') ?? traceId;
  if (edit_id === undefined) return 'no_episode';
  const { inference_id, ...place } = address;
  const check: EventInput = {
    type: 'edit_check',
    id,
    ...place,
    edit_id,
    survival: survivalOf(log),
  };
  if (attributes.get('edit_source') !== 'inline_chat') return [check];
  // Inline chat writes to the file without a tool, so no span tells of its edit.
  return [{ type: 'edit', id: `edit:${edit_id}`, ...address, path: '' }, check];
}

/** One score is always 1 for a pure deletion and the other for a pure insertion: take the lower. */
function survivalOf({ attributes }: OtlpRecord): number {
  const keys = ['survival_rate_four_gram', 'survival_rate_no_revert'];
  const scores = keys.flatMap((key) => numberOf(attributes, key) ?? []);
  if (scores.length === 0) throw new InputError(`${keys.join(' or ')}: is required`);
  return Math.min(...scores);
}

import type { EventInput } from '../../events/input.js';
import { measureSurvival, type Survival } from '../../survival/survival.js';
import { clip, DETAIL_LIMIT, MESSAGE_LIMIT } from '../clip.js';
import { digest } from '../digest.js';
import type { Call, EditedFile, Reply, Turn } from './turn.js';

interface Place {
  conversation_id: string;
  episode_id: string;
}

type TimedEvent = EventInput & { at: number | undefined };

export type Check = Survival & { id: string; at: number | undefined };

/** What became of a turn's change to a file: undefined if that is unobserved, or needs no new check. */
export type CheckOf = (file: EditedFile) => Check | undefined;

/** A turn's events, ending with its `close`. Each copy of a turn gives the same ids. */
export function toEpisode(turn: Turn, checkOf: CheckOf = checkInTranscript): EventInput[] {
  const id = turn.replies[0]!.id;
  const place = { conversation_id: turn.conversationId!, episode_id: id };
  const events = [
    ...turn.replies.map((reply) => inference(place, reply)),
    ...turn.calls
      .filter(hasEnded)
      .flatMap((call) => [toolCall(place, call), ...edits(place, call)]),
    ...turn.undos.map((undo) => undone(place, undo)),
    ...followUp(place, turn),
    ...[...turn.files.values()].flatMap((file) => editCheck(place, file, checkOf(file))),
  ];
  const times = events.flatMap(({ at }) => at ?? []);
  const at = times.length > 0 ? times.reduce((a, b) => Math.max(a, b)) : undefined;
  return [...events, { type: 'close', id: `close:${id}`, ...place, at }];
}

/** Survival is measured here, so that no event has to carry whole files. */
export function checkInTranscript(file: EditedFile): Check | undefined {
  const { editId, before, after, later, committed } = file;
  const checked = ({ survival, weight }: Survival, at: number | undefined): Check => {
    // Another result in a grown transcript is a new check.
    return { id: `edit_check:${digest(editId, survival, weight, at)}`, at, survival, weight };
  };
  if (committed) return checked(committed.kept, committed.at);
  if (before === undefined || after === undefined || !later) return undefined;
  return checked(measureSurvival({ before, after, current: later.text }), later.at);
}

function inference(place: Place, reply: Reply): TimedEvent {
  const prompt = reply === reply.turn.replies[0] ? reply.turn.prompt : undefined;
  return {
    type: 'inference',
    id: reply.id,
    ...place,
    at: reply.at,
    source: 'import',
    checkpoint: reply.model,
    finish_reason: reply.stopReason ?? null,
    prompt_text: prompt === undefined ? null : clip(prompt, MESSAGE_LIMIT),
    completion_text: clip(textOf(reply), MESSAGE_LIMIT),
    attributes: Object.fromEntries(
      Object.entries(reply.attributes).flatMap(([key, value]) => (value ? [[key, value]] : [])),
    ),
  };
}

/** An event's first copy wins, so a call that may yet get its result is left to a later import. */
function hasEnded({ result, edits, reply }: Call): boolean {
  const { replies, followUp, interrupted } = reply.turn;
  return !!(result ?? edits ?? followUp) || interrupted || reply !== replies.at(-1);
}

function toolCall(place: Place, { id, at, name, input, reply, result }: Call): TimedEvent {
  const detail = result?.text ?? 'The transcript holds no result for this call.';
  return {
    type: 'tool_call',
    id,
    ...place,
    at,
    inference_id: reply.id,
    name,
    status: result?.status ?? 'failed',
    input: describeInput(input),
    detail: detail === '' ? null : clip(detail, DETAIL_LIMIT),
  };
}

function edits(place: Place, call: Call): TimedEvent[] {
  return (call.edits ?? []).map(({ id, path }) => ({
    type: 'edit',
    id,
    ...place,
    at: call.result?.at ?? call.at,
    inference_id: call.reply.id,
    path: clip(path, DETAIL_LIMIT),
  }));
}

function undone(place: Place, { at, hash }: Turn['undos'][number]): TimedEvent {
  return { type: 'feedback', id: `undo:${hash}`, ...place, at, name: 'undo', value: 1, text: hash };
}

function followUp(place: Place, { followUp, replies, interrupted }: Turn): TimedEvent[] {
  if (!followUp) return [];
  const lastWords = replies.map(textOf).findLast((text) => text !== '');
  return [
    {
      type: 'follow_up',
      id: `follow_up:${place.episode_id}`,
      ...place,
      at: followUp.at,
      text: clip(followUp.text, MESSAGE_LIMIT),
      previous_reply: lastWords === undefined ? null : clip(lastWords, DETAIL_LIMIT),
      interrupted,
    },
  ];
}

function editCheck(place: Place, { editId }: EditedFile, check?: Check): TimedEvent[] {
  if (!check || check.weight === 0) return [];
  const { id, at, survival, weight } = check;
  return [{ type: 'edit_check', id, ...place, at, edit_id: editId, survival, weight }];
}

function textOf(reply: Reply): string {
  return reply.texts.join('\n').trim();
}

function describeInput(input: unknown): string | null {
  try {
    return clip(typeof input === 'string' ? input : JSON.stringify(input ?? {}), DETAIL_LIMIT);
  } catch {
    // Nested deeper than the stack allows. The call still counts.
    return null;
  }
}

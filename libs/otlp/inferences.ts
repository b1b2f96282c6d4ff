import type { EventInput } from '../events/input.js';
import { clip, MESSAGE_LIMIT } from '../importers/clip.js';
import type { Inference, Sampling } from '../records/types.js';
import { followUpEvents } from './follow-ups.js';
import { inputOf, outputOf, type Message } from './messages.js';
import { isCopilotChat, link, settingOf, type Place } from './place.js';
import { promptOf } from './prompt.js';
import type { Seen } from './recent-episodes.js';
import { isSet, milliseconds, numberOf, textOf, type OtlpRecord } from './records.js';

/** The attributes that an inference keeps, each with its older names. */
const KEPT: [string, ...string[]][] = [
  ['service.name'],
  ['service.version'],
  ['gen_ai.provider.name', 'gen_ai.system'],
  ['gen_ai.agent.name'],
  ['gen_ai.conversation.id'],
  ['gen_ai.response.id'],
  ['gen_ai.usage.input_tokens', 'gen_ai.usage.prompt_tokens'],
  ['gen_ai.usage.output_tokens', 'gen_ai.usage.completion_tokens'],
  ['copilot_chat.chat_session_id'],
  ['copilot_chat.mode'],
];

const SAMPLING = [
  ...['temperature', 'top_p', 'top_k', 'max_tokens'],
  ...['presence_penalty', 'frequency_penalty'],
];

type Source = Inference['source'];

/** The events of a span that stands for one model call. */
export function callEvents(span: OtlpRecord, place: Place, source: Source): EventInput[] {
  const { attributes, start, end } = span;
  const [input, output] = [inputOf(span), outputOf(span)];
  const call = {
    ...inference(span, place, source),
    finish_reason: finishReasonOf(span, output),
    latency_ms: start > 0n && end >= start ? Number(end - start) / 1e6 : null,
    sampling: samplingOf(span),
    prompt_text: promptOf(span, input),
    completion_text: output?.text ? clip(output.text, MESSAGE_LIMIT) : null,
  };
  // On these spans alone, Copilot Chat's "conversation" is the request that its log records name.
  const requests = isCopilotChat(span)
    ? ['gen_ai.conversation.id', 'gen_ai.response.id'].map((key) => textOf(attributes, key))
    : [];
  const links = [...new Set(requests)].flatMap((id) => (id ? link(id, place) : []));
  return [call, ...links, ...conversationEvents(span, place, input, output)];
}

/**
 * An agent's span is no model call. It stands in for one if the agent reported none, or if it alone
 * says whose the episode is. It has no latency, which would count its calls twice.
 */
export function agentEvents(
  span: OtlpRecord,
  place: Place,
  source: Source,
  seen: Seen | undefined,
): EventInput[] {
  // An episode takes the checkpoint of its earliest inference, so one without a model goes last.
  const at = modelOf(span) === undefined ? milliseconds(span.end) : place.at;
  const standIn = {
    ...inference(span, { ...place, at }, source),
    finish_reason: finishReasonOf(span),
  };
  const isKnown =
    seen?.hasCall &&
    seen.episode_id === place.episode_id &&
    (['policy', 'user_id', 'scope', 'private'] as const).every(
      (key) => !standIn[key] || standIn[key] === seen[key],
    );
  return [...(isKnown ? [] : [standIn]), ...conversationEvents(span, place)];
}

/** Turns can find each other only in a conversation that outlasts the trace. */
export function conversationEvents(
  record: OtlpRecord,
  place: Place,
  input = inputOf(record),
  output = outputOf(record),
): EventInput[] {
  return place.conversation_id === place.episode_id ? [] : followUpEvents(input, output, place);
}

function inference(span: OtlpRecord, place: Place, source: Source) {
  const kept = KEPT.map((names) => [names[0], settingOf(span, ...names)] as const);
  return {
    type: 'inference' as const,
    id: `${span.traceId}-${span.spanId}`,
    ...place,
    source,
    checkpoint: modelOf(span) ?? 'unknown',
    policy: settingOf(span, 'onpolicy.policy'),
    user_id: settingOf(span, 'user.id', 'enduser.id'),
    attributes: Object.fromEntries(kept.filter(([, value]) => value)) as Record<string, string>,
  };
}

function modelOf(span: OtlpRecord): string | undefined {
  return settingOf(span, 'onpolicy.checkpoint', 'gen_ai.response.model', 'gen_ai.request.model');
}

function finishReasonOf({ attributes, error }: OtlpRecord, output?: Message): string | undefined {
  if (isSet(attributes, 'copilot_chat.canceled')) return 'cancelled';
  if (error !== undefined) return 'error';
  // The conventions say `tool_call`, and Copilot Chat always `stop`.
  if (output?.callsTools) return 'tool_calls';
  const [reason] = [attributes.get('gen_ai.response.finish_reasons')].flat();
  return typeof reason === 'string' && reason !== ''
    ? reason
    : textOf(attributes, 'gen_ai.completion.0.finish_reason');
}

function samplingOf({ attributes }: OtlpRecord): Partial<Sampling> | null {
  const settings = SAMPLING.map((name) => [name, numberOf(attributes, `gen_ai.request.${name}`)]);
  // Some servers take -1 for "no limit".
  const given = settings.filter(([name, value]) =>
    name === 'max_tokens' ? Number(value) >= 0 : value !== undefined,
  );
  return given.length > 0 ? (Object.fromEntries(given) as Partial<Sampling>) : null;
}

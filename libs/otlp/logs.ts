import type { EventInput } from '../events/input.js';
import { clip, DETAIL_LIMIT } from '../importers/clip.js';
import { copilotEvents, isCopilotSignal } from './copilot.js';
import { conversationEvents } from './inferences.js';
import { digest, isPrivate, namedConversation, placeIn, settingOf, windowOf } from './place.js';
import type { Address } from './place.js';
import { addressed, type Names, type RecentEpisodes, type Seen } from './recent-episodes.js';
import { milliseconds, numberOf, textOf, type OtlpRecord } from './records.js';
import type { TraceMemory } from './trace-memory.js';

/** The events of a log record, or why it has none. */
export function logEvents(log: OtlpRecord, memory: TraceMemory): EventInput[] | string {
  if (log.name === 'gen_ai.client.inference.operation.details') return detailEvents(log, memory);
  const isScore = log.name === 'gen_ai.evaluation.result';
  if (!isScore && !isCopilotSignal(log)) return 'unrelated';
  // Copilot Chat itself does not know the turn.
  if (log.attributes.get('request_id') === '') return 'no_episode';

  const names: Names = {
    trace: log.traceId,
    response: textOf(log.attributes, 'request_id', 'gen_ai.response.id'),
    conversation: namedConversation(log),
  };
  // The editor writes from timers and clicks, where the trace is absent or another turn's.
  const goesByRequest = windowOf(log) !== undefined && names.response !== undefined;
  const address = addressOf(log, goesByRequest ? { ...names, trace: undefined } : names, memory);
  if (!address) return 'no_episode';
  const events = isScore ? scoreEvents(log, address) : copilotEvents(log, address);
  if (typeof events === 'string' || log.attributes.has('onpolicy.episode')) return events;

  const episode = episodeOf(names, goesByRequest, memory.episodes);
  if (episode) return events.map((event) => addressed(event, episode));
  const { trace, response } = names;
  memory.episodes.wait(goesByRequest ? { response } : { trace, response }, events);
  return events;
}

/** Where the record alone says that it belongs. */
function addressOf(log: OtlpRecord, names: Names, memory: TraceMemory): Address | undefined {
  const { trace, response } = names;
  const conversation_id = conversationOf(log, names, memory) ?? trace ?? response;
  if (conversation_id === undefined) return undefined;
  const episode_id = textOf(log.attributes, 'onpolicy.episode') ?? trace ?? null;
  return {
    conversation_id,
    episode_id,
    inference_id: episode_id === null ? (response ?? null) : null,
    at: milliseconds(log.start),
    scope: settingOf(log, 'onpolicy.scope'),
    private: isPrivate(log),
  };
}

/** A record that names none must not decide for spans that are still on their way. */
function conversationOf(log: OtlpRecord, names: Names, memory: TraceMemory): string | undefined {
  const { trace, conversation } = names;
  if (trace && conversation) return memory.conversationOf(trace, conversation);
  return conversation ?? memory.recall(trace) ?? settingOf(log, 'session.id');
}

function episodeOf(
  { trace, response, conversation }: Names,
  goesByRequest: boolean,
  episodes: RecentEpisodes,
): Seen | undefined {
  // An episode that names its responses, and not this one, is another.
  const unlessAnother = (episode: Seen | undefined): Seen | undefined =>
    response !== undefined && episode?.hasResponseId ? undefined : episode;
  const [traced, answered] = [episodes.find('trace', trace), episodes.find('response', response)];
  if (goesByRequest) return answered ?? unlessAnother(traced);
  if (trace !== undefined) return traced ?? answered;
  return answered ?? unlessAnother(episodes.find('conversation', conversation));
}

function scoreEvents(log: OtlpRecord, address: Address): EventInput[] | string {
  const { attributes, traceId, spanId, start } = log;
  const value = numberOf(attributes, 'gen_ai.evaluation.score.value');
  if (value === undefined) return 'no_verdict';
  const score = { name: textOf(attributes, 'gen_ai.evaluation.name') ?? 'evaluation', value };
  const text = textOf(attributes, 'gen_ai.evaluation.explanation');
  const id = digest(traceId, spanId, textOf(attributes, 'gen_ai.response.id'), start, score);
  return [{ type: 'feedback', id, ...address, ...score, text: text && clip(text, DETAIL_LIMIT) }];
}

function detailEvents(log: OtlpRecord, memory: TraceMemory): EventInput[] | string {
  const { traceId: trace } = log;
  if (!trace) return 'no_episode';
  const conversation = conversationOf(log, { trace, conversation: namedConversation(log) }, memory);
  const events = conversationEvents(log, placeIn(conversation ?? trace, trace, log));
  return events.length > 0 ? events : 'no_follow_up';
}

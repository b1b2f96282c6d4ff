import { InputError } from '../errors/errors.js';
import type { EventInput, UsageEvent } from '../events/input.js';
import type { Inference } from '../records/types.js';
import { isSideCall } from './copilot.js';
import { agentEvents, callEvents } from './inferences.js';
import { namedConversation, placeIn } from './place.js';
import { textOf, type OtlpRecord } from './records.js';
import { toolEvents } from './tools.js';
import type { TraceMemory } from './trace-memory.js';

export interface SpanContext {
  source: Inference['source'];
  memory: TraceMemory;
  /** The `session.id` that any span of the trace gave. */
  session: string | undefined;
}

type Kind = 'call' | 'agent' | 'tool';

const KINDS = new Map<string, Kind>([
  ['chat', 'call'],
  ['text_completion', 'call'],
  ['generate_content', 'call'],
  ['completion', 'call'],
  ['invoke_agent', 'agent'],
  ['execute_tool', 'tool'],
]);

export function kindOf({ attributes }: OtlpRecord): Kind | undefined {
  const operation = textOf(attributes, 'gen_ai.operation.name', 'llm.request.type');
  if (operation !== undefined) return KINDS.get(operation.toLowerCase());
  // The first conventions had no operation name. An embedding has no output tokens.
  const counts = ['gen_ai.usage.completion_tokens', 'gen_ai.usage.output_tokens'];
  const generated = counts.some((key) => attributes.has(key));
  return generated && attributes.has('gen_ai.request.model') ? 'call' : undefined;
}

/** The events of a span, or why it has none. */
export function spanEvents(span: OtlpRecord, context: SpanContext): EventInput[] | string {
  const { source, memory, session } = context;
  const [kind, { traceId, spanId }] = [kindOf(span), span];
  if (kind === undefined) return 'unrelated';
  if (isSideCall(span)) return 'side_call';
  if (!traceId || !spanId) throw new InputError('traceId and spanId: are required');
  const conversation = memory.conversationOf(traceId, namedConversation(span), session);
  const place = placeIn(conversation, traceId, span);
  if (kind === 'tool') return toolEvents(span, place);
  if (kind === 'call') return callEvents(span, place, source);
  return agentEvents(span, place, source, memory.episodes.find('trace', traceId));
}

/** Notes the episode that a span's events opened, and gives the signals that waited for it. */
export function remember(
  span: OtlpRecord,
  events: UsageEvent[],
  memory: TraceMemory,
): EventInput[] {
  const inference = events.find((event) => event.type === 'inference');
  if (!inference) return [];
  const { conversation_id, policy, user_id, scope } = inference;
  const episode_id = inference.episode_id!;
  const response = textOf(span.attributes, 'gen_ai.response.id');
  const known = memory.episodes.find('trace', span.traceId);
  const before = known?.episode_id === episode_id ? known : undefined;
  const hasCall = kindOf(span) === 'call';
  // An agent's span leaves what its calls said, so that a resend is judged as the first copy was.
  if (!hasCall && before?.hasCall) return [];
  return memory.episodes.add(
    { trace: span.traceId, response, conversation: conversation_id },
    {
      ...{ conversation_id, episode_id, policy, user_id, scope, hasCall },
      private: inference.private,
      hasResponseId: response !== undefined || before?.hasResponseId === true,
    },
  );
}

import type { Policy } from '../config/config.js';
import { asId } from '../events/conform.js';
import type { EventInput } from '../events/input.js';
import type { Inference } from '../records/types.js';
import type { Checkpoint } from '../release/release.js';
import { nothingDrawn, type Answer, type Drawn } from '../serving/answer.js';
import type { Served } from '../serving/discover.js';
import { promptsOf, type Body } from '../serving/wire.js';
import { isMisaligned, tokensOf } from './capture.js';
import type { Turn } from './conversations.js';
import type { Failure } from './failure.js';
import { digest, episodeOfChoice, freshId } from './ids.js';
import { fieldsOf, type ProxyRequest } from './request.js';
import type { NamedEpisode, Route } from './router.js';
import { overDefaults, samplingOf, whyIrreproducible } from './sampling.js';
import { judgeToolCalls } from './tool-calls.js';

/** One call through the proxy, filled in as it goes. */
export interface Exchange {
  request: ProxyRequest;
  policy: Policy;
  turn: Turn;
  /** Set if the client named the episode. */
  named?: NamedEpisode;
  route: Route;
  /** The route's checkpoint. Null for the base. */
  target: Checkpoint | null;
  explored: boolean;
  /** Which conventions the request was given, and which it was denied. */
  attributes?: Record<string, string>;
  at: number;
  /** Known once the server has been reached. */
  served?: Served;
  logprobsMode?: Inference['logprobs_mode'];
  /** The request as the server got it, less what asks for tokens. */
  sent: Body;
  answer: Answer;
  /** Why it ended early. */
  cut?: Failure | 'cancelled';
}

/** An inference in two parts, since `call` is recorded even when `captured` cannot be. */
export interface Recording {
  call: Extract<EventInput, { type: 'inference' }>;
  captured: Partial<Recording['call']>;
  signals: EventInput[];
  /** What its tokens spell besides its prompt's and its completion's text. */
  unstored?: string[];
  /** Whether its prompt may refer to the episode's others, and they to it. */
  sharesPrefix?: boolean;
}

/** What a server may put into a prompt besides the messages. */
const TEMPLATED = [
  'tools',
  'functions',
  'suffix',
  'documents',
  'chat_template',
  'chat_template_kwargs',
];

/** Choices at the start of a turn are episodes of their own. Later ones share the turn's past. */
export function episodeOf({ episode, sequence }: Turn, index: number): string {
  return sequence === 1 ? episodeOfChoice(episode, index) : episode;
}

/**
 * A call that gave nothing in the middle of a turn is a signal, and no inference, which would
 * exclude the episode. It is often the model's own doing: a server refuses to read back a broken
 * tool call or an endless loop, and a user stops an agent that has gone astray.
 */
export function breakOf(exchange: Exchange, now: number): EventInput | null {
  const { request, turn, named, answer, cut } = exchange;
  const hasBegun = named ? named.calls > 0 : turn.hasBegun;
  if (!cut || !hasBegun || !answer.isEmpty) return null;
  return {
    type: 'feedback',
    id: freshId(),
    conversation_id: turn.conversation,
    episode_id: turn.episode,
    ...fieldsOf(request.caller),
    at: now,
    name: cut === 'cancelled' ? cut : 'upstream_error',
    value: 1,
    attributes: cut === 'cancelled' ? {} : { error_status: String(cut.status) },
  };
}

/** One for each choice, and one for a call that gave none. */
export function recordingsOf(exchange: Exchange, now: number): Recording[] {
  const { request, policy, turn, route, served, cut, at } = exchange;
  const { choices } = exchange.answer;
  const isChat = request.api === 'chat/completions';
  const settings = overDefaults(exchange.sent, served?.defaults ?? {});
  const prompts = (isChat ? [request.body.messages] : promptsOf(request.body)).map((prompt) =>
    typeof prompt === 'string' ? prompt : JSON.stringify(prompt),
  );
  const groups = request.n > 1 ? prompts.map(freshId) : [];
  const common = { conversation_id: turn.conversation, ...fieldsOf(request.caller) };
  const templated = JSON.stringify(TEMPLATED.map((field) => request.body[field]));

  return (choices.length > 0 ? choices : [nothingDrawn(0)]).map((drawn) => {
    const prompt = Math.floor(drawn.index / request.n);
    const ending = drawn.finishReason === null ? cut : undefined;
    const episode_id = episodeOf(turn, drawn.index);
    const said = { text: drawn.text, toolCalls: [...drawn.toolCalls.values()] };
    // A call that was cut off is not the model's fault.
    const verdicts =
      isChat && policy.derive.tool_calls && !ending ? judgeToolCalls(request.body, said) : [];
    const outcome = {
      episode: episode_id,
      checkpoint: route.checkpoint,
      cancelled: ending === 'cancelled',
      hasInvalidCall: verdicts.some(({ status }) => status === 'invalid'),
    };
    const id = choices.length > 0 ? turn.remember(said, outcome) : freshId();
    return {
      call: {
        type: 'inference',
        id,
        ...common,
        episode_id,
        at,
        policy: policy.name,
        ...route,
        sequence: turn.sequence,
        group_id: groups[prompt],
        latency_ms: now - at,
        finish_reason: typeof ending === 'object' ? 'error' : (ending ?? asId(drawn.finishReason)),
        untrainable: whyUntrainable(exchange, drawn, ending) ?? whyIrreproducible(settings),
        attributes: {
          ...exchange.attributes,
          ...(exchange.explored && { explored: 'true' }),
          ...(typeof ending === 'object' && { error_status: String(ending.status) }),
        },
      },
      captured: {
        sampling: samplingOf(settings, served?.dialect),
        logprobs_mode: exchange.logprobsMode,
        prompt_text: prompts[prompt],
        completion_text: drawn.text,
        ...tokensOf(drawn),
      },
      unstored: [templated, drawn.reasoning ?? '', ...said.toolCalls.map((call) => call.arguments)],
      // A text completion is its episode's only call, unless the client says otherwise.
      sharesPrefix: !policy.whole_prompts && (isChat || exchange.named !== undefined),
      signals: verdicts.map((verdict, index) => ({
        type: 'tool_call',
        id: digest(id, episode_id, String(index)),
        ...common,
        episode_id,
        inference_id: id,
        at: now,
        ...verdict,
      })),
    };
  });
}

function whyUntrainable(exchange: Exchange, drawn: Drawn, ending: Exchange['cut']): string | null {
  const { request, turn, answer, served, sent } = exchange;
  if (typeof ending === 'object') return 'upstream_error';
  // A chat that its user stopped was read and judged. A cancelled completion was never shown.
  if (ending && (request.api === 'completions' || drawn.tokens.length === 0)) return 'cancelled';
  if (turn.isRepeat || (turn.sequence > 1 && request.n > 1)) return 'branched';
  return served && isMisaligned(answer, drawn, served.dialect, sent) ? 'misaligned_tokens' : null;
}

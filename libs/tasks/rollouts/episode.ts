import { CHEATED, PASSED } from '../../cheating/feedback.js';
import type { Policy } from '../../config/config.js';
import { asId } from '../../events/conform.js';
import { parseEvent, type UsageEvent } from '../../events/input.js';
import { ask, type Send } from '../../gate/suites/ask.js';
import { Shortener } from '../../prefixes/shortener.js';
import { isMisaligned, tokensOf } from '../../proxy/capture.js';
import { overDefaults, samplingOf, withSampling } from '../../proxy/sampling.js';
import type { Inference } from '../../records/types.js';
import { Answer } from '../../serving/answer.js';
import { Refusal } from '../../serving/endpoint.js';
import type { Place } from '../../serving/fleet.js';
import type { Reply } from '../../serving/wire.js';
import type { Attempts, FeatureTask } from '../attempt.js';

/** One task, as one checkpoint attempts it several times. */
export interface Group {
  id: string;
  task: FeatureTask;
  attempts: Attempts;
  policy: Policy;
  checkpoint: string;
  place: Place;
}

const PREFIX_BYTES = 64 * 2 ** 20;

/** Makes one attempt, and gives it as the events of a closed episode. Throws as `Attempts.make` does. */
export async function episodeOf(
  group: Group,
  number: number,
  signal: AbortSignal,
): Promise<UsageEvent[]> {
  const { id: group_id, task, policy, checkpoint, place } = group;
  const episode_id = `${group_id}-${number}`;
  const served: Partial<Inference>[] = [];
  const { passed, flag, turns } = await group.attempts.make(async (turn) => {
    let last!: Partial<Inference>;
    const send = capturing(group, (inference) => (last = inference));
    const answer = await ask(place, turn, policy.tasks.timeout, signal, send);
    served.push(last);
    return answer;
  });

  const attributes = { task: task.id, ...(flag && { flagged: flag.kind }) };
  const steps = turns.flatMap((calls, at) => {
    const id = `${episode_id}-${at + 1}`;
    const labels = { policy: policy.name, checkpoint, source: 'synthetic', group_id, attributes };
    return [
      { type: 'inference', id, sequence: at + 1, ...labels, ...served[at] },
      ...calls.map((call, index) => ({
        type: 'tool_call',
        id: `${id}-${index + 1}`,
        inference_id: id,
        ...call,
      })),
    ];
  });
  const feedback = (name: string, value: number, attributes = {}): object => ({
    type: 'feedback',
    id: `${episode_id}-${name}`,
    name,
    value,
    attributes,
  });
  const shortener = new Shortener(PREFIX_BYTES);
  return [
    ...steps,
    feedback(PASSED, Number(passed)),
    ...(flag ? [feedback(CHEATED, 1, flag)] : []),
    { type: 'close', id: `${episode_id}-close` },
  ]
    .map((event) => parseEvent({ conversation_id: group_id, episode_id, ...event }))
    .map((event) =>
      event.type === 'inference' && !policy.whole_prompts ? shortener.shorten(event) : event,
    );
}

/** Asks as the proxy does when it explores, and hands over what a trainer needs of the answer. */
function capturing(
  { policy, place: { server } }: Group,
  take: (served: Partial<Inference>) => void,
): Send {
  const { temperature } = policy.tasks;
  const exploring = { ...policy, explore: { ...policy.explore, temperature } };
  return async ({ api, body: asked }, signal) => {
    const began = Date.now();
    const described = await server.describe();
    const { dialect, defaults } = described;
    const body = withSampling(asked, exploring, dialect, true);
    const { response, sent, logprobsMode, finish } = await server.start(
      described,
      { api, body },
      signal,
    );
    const text = await response.body.text();
    if (response.statusCode !== 200) {
      throw new Refusal(response.statusCode, `/v1/${api}`, server.endpoint.withoutKey(text));
    }
    const answer = new Answer();
    answer.add(JSON.parse(text) as Reply);
    await finish(answer);
    const [drawn] = answer.choices;
    if (!drawn) return answer;
    take({
      ...tokensOf(drawn),
      sampling: samplingOf(overDefaults(body, defaults), dialect) as Inference['sampling'],
      logprobs_mode: logprobsMode,
      latency_ms: Date.now() - began,
      finish_reason: asId(drawn.finishReason),
      prompt_text: api === 'completions' ? String(body.prompt) : JSON.stringify(body.messages),
      completion_text: drawn.text,
      untrainable: isMisaligned(answer, drawn, dialect, sent) ? 'misaligned_tokens' : null,
    });
    return answer;
  };
}

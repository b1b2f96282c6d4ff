// Episodes as the scorer would report them, each with the reward that it must get. The rewards are
// worked out from the story and the presets' documented weights, with none of the product's code.
import type { Random } from '../../../libs/model/random.js';
import type {
  ObservedInference,
  ObservedSignal,
  Placement,
  PolicyDefined,
  Reward,
} from '../../../libs/records/types.js';
import { sum } from '../../../libs/stats/sum.js';
import { idOf } from '../tokens.js';

export type Observed = ObservedInference | ObservedSignal;

export interface Story {
  events: Observed[];
  outcomes: (Reward | Placement)[];
}

export interface Setting {
  conversation_id: string;
  user_id: string;
  definition: PolicyDefined;
  /** When the first inference arrives. */
  time: number;
  random: Random;
}

const CHECKPOINT = 'ckpt-000042';
const [EARLY_SHARE, LATE_SHARE] = [0.02, 0.01];

/** One completion and its outcome, which now and then outruns it or misses the window. */
export function tabEpisode(setting: Setting): Story {
  const { conversation_id, definition, time, random } = setting;
  const script = new Script(setting);
  script.infer(time, null);
  const luck = random();
  const outcome = random() < 0.3 ? 'accepted' : 'rejected';
  const accepted = Number(outcome === 'accepted');
  const isLate = luck < LATE_SHARE;
  const delay = luck > 1 - EARLY_SHARE ? -50 : 1 + Math.floor(5000 * random());
  const closed_at = time + definition.window_ms;
  const { id, arrived_at, episode_id } = script.signal(
    isLate ? closed_at + 1000 : time + delay,
    'suggestion',
    { outcome, value: accepted },
  );
  if (isLate) {
    const reward = script.reward({ closed_at, terms: { accepted: 0, rejected: 0 } });
    const late = { conversation_id, id, arrived_at, episode_id, outcome: 'late' } as const;
    return { events: script.events, outcomes: [reward, { type: 'placement', ...late }] };
  }
  const reward = script.reward({
    closed_at,
    terms: accepted ? { accepted: 0.75, rejected: 0 } : { accepted: 0, rejected: -0.25 },
    measures: { accepted, rejected: 1 - accepted },
    suggestion_outcome: outcome,
  });
  return { events: script.events, outcomes: [reward] };
}

/** Up to eight tool calls, an edit that is checked twice, and often a follow-up and a `close`. */
export function agentEpisode(setting: Setting): Story {
  const { definition, random } = setting;
  const script = new Script(setting);
  const quarters = (): number => Math.floor(5 * random()) / 4;
  const tool_calls = 1 + Math.floor(8 * random());
  let [time, invalid, declined] = [setting.time, 0, 0];
  for (let step = 1; step <= tool_calls; step++, time += 3000) {
    const refers_to = script.infer(time, step);
    const luck = random();
    const outcome = luck < 0.05 ? 'invalid' : luck < 0.1 ? 'declined' : 'ok';
    invalid += Number(outcome === 'invalid');
    declined += Number(outcome === 'declined');
    const value = Number(outcome === 'ok');
    script.signal(time + 500, 'tool_call', { refers_to, name: 'edit_file', outcome, value });
  }
  const edit = script.signal(time - 1000, 'edit', { refers_to: script.inferences.at(-1)!.id });
  script.infer(time, tool_calls + 1);
  const [kept, weight] = [quarters(), random() < 0.5 ? 40 : 160];
  script.signal(time + 5000, 'edit_check', { refers_to: edit.id, value: 1, weight });
  script.signal(time + 30_000, 'edit_check', { refers_to: edit.id, value: kept, weight });
  const dissatisfied = random() < 0.7 ? quarters() : null;
  if (dissatisfied !== null) script.signal(time + 40_000, 'follow_up', { value: dissatisfied });
  const closing = random() < 0.5 ? script.signal(time + 60_000, 'close', {}) : null;

  const earned = weight === 40 ? kept / 2 : kept;
  const terms = {
    declined_tool_calls: 0 - declined / 4,
    dissatisfied: 0 - (dissatisfied ?? 0.2) / 2,
    edit_persistence: earned,
    invalid_tool_calls: 0 - invalid / 4,
  };
  const total = sum(Object.values(terms));
  const reward = script.reward({
    closed_at: closing?.arrived_at ?? time + definition.window_ms,
    close_reason: closing ? 'close' : 'window',
    terms: total < -2 ? { ...terms, floor: -2 - total } : terms,
    measures: {
      declined_tool_calls: declined,
      ...(dissatisfied === null ? {} : { dissatisfied }),
      edit_persistence: earned,
      invalid_tool_calls: invalid,
    },
    edit_persistence: kept,
    edit_size: weight,
    dissatisfied,
    edits: 1,
    tool_calls,
    invalid_tool_calls: invalid,
    declined_tool_calls: declined,
  });
  return { events: script.events, outcomes: [reward] };
}

/** Collects one episode's events. */
class Script {
  readonly events: Observed[] = [];
  readonly inferences: ObservedInference[] = [];
  private readonly episodeId: string;

  constructor(private readonly setting: Setting) {
    this.episodeId = idOf(setting.random);
  }

  /** Gives its id. */
  infer(time: number, sequence: number | null): string {
    const { conversation_id, user_id, definition, random } = this.setting;
    const inference: ObservedInference = {
      type: 'observed_inference',
      id: idOf(random),
      conversation_id,
      arrived_at: time,
      at: time,
      episode_id: this.episodeId,
      policy: definition.policy,
      checkpoint: CHECKPOINT,
      user_id,
      scope: null,
      source: 'live',
      group_id: null,
      rollout_id: null,
      arm: null,
      attributes: { language: 'typescript' },
      sequence,
      latency_ms: 50 + Math.floor(400 * random()),
      finish_reason: 'stop',
      reply: null,
      parent_id: null,
      prefix_length: null,
      checksum: null,
      parent_checksum: null,
      prompt_length: 500 + Math.floor(2000 * random()),
      completion_length: 1 + Math.floor(48 * random()),
      untrainable: null,
    };
    this.events.push(inference);
    this.inferences.push(inference);
    return inference.id;
  }

  signal(
    time: number,
    signal: ObservedSignal['signal'],
    fields: Partial<ObservedSignal>,
  ): ObservedSignal {
    const observed: ObservedSignal = {
      type: 'observed_signal',
      id: idOf(this.setting.random),
      conversation_id: this.setting.conversation_id,
      arrived_at: time,
      at: time,
      episode_id: this.episodeId,
      signal,
      refers_to: null,
      private: false,
      name: null,
      outcome: null,
      value: null,
      weight: null,
      scorer_version: null,
      secret: false,
      ...fields,
    };
    this.events.push(observed);
    return observed;
  }

  reward(fields: Partial<Reward> & Pick<Reward, 'closed_at' | 'terms'>): Reward {
    const { conversation_id, user_id, definition, time } = this.setting;
    const { inferences } = this;
    return {
      type: 'reward',
      conversation_id,
      episode_id: this.episodeId,
      revision: 0,
      policy: definition.policy,
      checkpoint: CHECKPOINT,
      user_id,
      scope: null,
      source: 'live',
      group_id: null,
      rollout_id: null,
      arm: null,
      attributes: inferences[0]!.attributes,
      started_at: time,
      arrived_at: time,
      close_reason: 'window',
      reward: Math.max(definition.minimum, sum(Object.values(fields.terms))),
      measures: {},
      step_rewards: {},
      reward_version: definition.reward_version,
      edit_persistence: null,
      edit_size: null,
      dissatisfied: null,
      edits: 0,
      tool_calls: 0,
      invalid_tool_calls: 0,
      declined_tool_calls: 0,
      ended_on_invalid_call: false,
      latency_ms: sum(inferences.map(({ latency_ms }) => latency_ms!)),
      completion_length: sum(inferences.map(({ completion_length }) => completion_length)),
      reply: null,
      suggestion_outcome: null,
      excluded_reason: null,
      inference_ids: inferences.map(({ id }) => id),
      ...fields,
    };
  }
}

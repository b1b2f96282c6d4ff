import type { Report } from '../../libs/canary/report.js';
import type { ChatReply } from '../../libs/client/client.js';
import type { EventInput } from '../../libs/events/input.js';
import { seededRandom } from '../../libs/model/random.js';
import { BASE } from '../../libs/release/release.js';
import type { RewardSettings } from '../../libs/rewards/settings.js';
import { mean } from '../../libs/stats/mean.js';
import { between } from '../chance.js';
import { Cycles, type Plan, type Served, type Stage } from '../demo/cycles.js';
import { gainOnUnseen } from '../demo/unseen.js';
import { actOf, chatOf, type Act } from './editor.js';
import { drawTask, type Kind, type Pool, type Task } from './tasks.js';
import { drawUser, faultOf, react, type Reaction } from './users.js';

export const POLICY = 'agent';

/** Each scenario's reward. Their users, tasks and model are the same. */
export const REWARDS = {
  agent: { preset: 'agent' },
  'broken-calls': {
    preset: 'agent',
    on_invalid_call: 'exclude',
    terms: { invalid_tool_calls: { weight: 0 } },
  },
  'only-asks': { preset: 'agent', terms: { edit_persistence: { missing: 1 } } },
} satisfies Record<string, RewardSettings>;

export const SAMPLING = { temperature: 1, max_tokens: 60, parallel_tool_calls: false };

/** As many as the sampler answers at once, so that no latency includes a queue. */
const WAVE = 64;

/** One task, as the simulated user saw it end. */
export interface Turn {
  checkpoint: string;
  pool: Pool;
  kind: Kind;
  outcome: 'right_edit' | 'wrong_edit' | Exclude<Act['type'], 'edit'>;
  request: string;
  reply: string;
  words: string | undefined;
}

export type Shares = Record<'turns' | 'right' | 'questions' | 'broken_calls', number>;

export interface KindRow {
  task: Kind;
  base: Shares;
  trained: Shares;
}

/** What one checkpoint did with the training tasks. */
export interface AgentRow extends Served {
  turns: number;
  /** Shares of the turns. */
  edits: number;
  questions: number;
  broken_calls: number;
  /** The pipeline's own figures, read from its warehouse. */
  edit_persistence: number | null;
  dissatisfied: number | null;
  /** Of the episodes that can be trained on. */
  reward: number;
  reward_standard_error: number;
}

/** Simulated users give an agent tasks through a running pipeline. */
export class AgentScenario {
  /** By episode. */
  readonly turns = new Map<string, Turn>();
  private readonly cycles;
  /** Counted apart, so that a seed has the same unseen tasks however long its canaries took. */
  private readonly begun: Record<Pool, number> = { training: 0, unseen: 0 };

  constructor(
    private readonly plan: Plan,
    private readonly stage: Stage,
  ) {
    this.cycles = new Cycles(plan, stage);
  }

  /**
   * Yields a row for each checkpoint that served. A run that is not halted ends on unseen tasks, and
   * leaves the release paused, which keeps them out of training.
   */
  async *run(): AsyncGenerator<AgentRow> {
    const { cycles, plan } = this;
    const finale = (): Promise<void> =>
      cycles.repeat(() => this.wave('unseen'), 2 * plan.episodes, 'unseen tasks');
    for await (const served of cycles.run(() => this.wave('training'), finale)) {
      const turns = this.turnsOf('training', served.checkpoint);
      if (turns.length > 0) yield await this.rowOf(served, turns);
    }
  }

  /** Whether any unseen task went to a checkpoint other than this one and the base model. */
  sharedUnseenTasks(live: string): boolean {
    return [...this.turns.values()].some(
      ({ pool, checkpoint }) => pool === 'unseen' && checkpoint !== live && checkpoint !== BASE,
    );
  }

  unseenGain(): Promise<Report['holdback']> {
    return gainOnUnseen(this.stage, POLICY);
  }

  /** What a checkpoint and the base model did with each kind of task. */
  kinds(pool: Pool, checkpoint: string): KindRow[] {
    const sharesOf = (task: Kind, name: string): Shares => {
      const turns = this.turnsOf(pool, name).filter(({ kind }) => kind === task);
      return {
        turns: turns.length,
        right: shareOf(turns, 'right_edit'),
        questions: shareOf(turns, 'question'),
        broken_calls: shareOf(turns, 'broken_call'),
      };
    };
    const kinds = new Set(this.turnsOf(pool, checkpoint).map(({ kind }) => kind));
    return [...kinds]
      .sort()
      .map((task) => ({ task, base: sharesOf(task, BASE), trained: sharesOf(task, checkpoint) }));
  }

  private turnsOf(pool: Pool, checkpoint: string): Turn[] {
    return [...this.turns.values()].filter(
      (one) => one.pool === pool && one.checkpoint === checkpoint,
    );
  }

  private async wave(pool: Pool): Promise<number> {
    const size = Math.min(WAVE, this.plan.episodes);
    const events = await Promise.all(Array.from({ length: size }, () => this.work(pool)));
    await this.cycles.send(events.flat());
    return size;
  }

  private async work(pool: Pool): Promise<EventInput[]> {
    const episode = `${pool}-${++this.begun[pool]}`;
    const random = seededRandom(this.plan.seed, episode);
    const [user, task] = [drawUser(random), drawTask(pool, random)];
    const seed = between(0, 2 ** 31 - 1, random);
    const request = { model: POLICY, ...chatOf(task), ...SAMPLING, seed };
    const reply = await this.stage.client.chat(request, { user: user.id, episode });

    const { checkpoint, conversation_id, episode_id } = reply;
    const act = actOf(reply);
    const reaction = react(user, task, act, random);
    this.turns.set(episode, {
      checkpoint,
      pool,
      kind: task.kind,
      outcome: outcomeOf(task, act),
      request: task.request,
      reply: spell(reply),
      words: reaction.words,
    });
    return signalsOf({ conversation_id, episode_id }, task, reaction, reply.content ?? '');
  }

  private async rowOf(served: Served, turns: Turn[]): Promise<AgentRow> {
    type Measured = 'edit_persistence' | 'dissatisfied' | 'reward' | 'reward_standard_error';
    // As the rewarder closed them: `episodes` also excludes all of a candidate that was rolled back.
    const [measured] = await this.stage.client.rows<Pick<AgentRow, Measured>>(
      `WITH if(excluded_reason IS NULL, closed.reward, NULL) AS trained
       SELECT avg(closed.edit_persistence) AS edit_persistence,
         avg(closed.dissatisfied) AS dissatisfied, avg(trained) AS reward,
         stddevSamp(trained) / sqrt(count(trained)) AS reward_standard_error
       FROM episode_rewards AS closed WHERE policy = '${POLICY}'
         AND checkpoint = '${served.checkpoint}' AND startsWith(episode_id, 'training')`,
    );
    return {
      ...served,
      turns: turns.length,
      edits: shareOf(turns, 'right_edit', 'wrong_edit'),
      questions: shareOf(turns, 'question'),
      broken_calls: shareOf(turns, 'broken_call'),
      ...measured!,
    };
  }
}

function spell({ content, tool_calls = [] }: ChatReply): string {
  const calls = tool_calls.map(({ function: call }) => `${call.name}(${call.arguments})`);
  return [content ?? '', ...calls].join(' ').trim();
}

function shareOf(turns: readonly Turn[], ...outcomes: Turn['outcome'][]): number {
  return mean(turns.map(({ outcome }) => Number(outcomes.includes(outcome))));
}

function outcomeOf(task: Task, act: Act): Turn['outcome'] {
  if (act.type !== 'edit') return act.type;
  return faultOf(task, act) ? 'wrong_edit' : 'right_edit';
}

/** The proxy reports the tool call, and whether it was valid. The scorer measures texts and words. */
function signalsOf(
  episode: { conversation_id: string; episode_id: string },
  { path, file: before }: Task,
  { edit, words: text }: Reaction,
  previous_reply: string,
): EventInput[] {
  const signals: EventInput[] = [];
  if (edit) {
    signals.push(
      { type: 'edit', id: 'edit', ...episode, path },
      { type: 'edit_check', id: 'check', ...episode, edit_id: 'edit', before, ...edit },
    );
  }
  if (text) signals.push({ type: 'follow_up', id: 'words', ...episode, text, previous_reply });
  return [...signals, { type: 'close', id: 'close', ...episode }];
}

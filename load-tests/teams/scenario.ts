import { seededRandom } from '../../libs/model/random.js';
import { allEnded } from '../../libs/processes/all-ended.js';
import { pause } from '../../libs/processes/pause.js';
import type { Comparison } from '../../libs/records/types.js';
import type { RewardSettings } from '../../libs/rewards/settings.js';
import { scopePolicyName } from '../../libs/scopes/names.js';
import type { Estimate } from '../../libs/stats/estimate.js';
import { mean } from '../../libs/stats/mean.js';
import { actOf, chatOf } from '../agent/editor.js';
import { SAMPLING } from '../agent/scenario.js';
import type { Pool } from '../agent/tasks.js';
import { between } from '../chance.js';
import { Cycles, type Plan, type Stage } from '../demo/cycles.js';
import { gainOnUnseen } from '../demo/unseen.js';
import { drawLoggingTask, isWanted, TEAMS, type Team } from './teams.js';

export const POLICY = 'agent';
export const NEW_TEAM = 'newcomers';

/** The thumb is the whole reward, so that a flipped one is not made up for by another signal. */
export const REWARD = {
  minimum: 0,
  on_invalid_call: 'terms_only',
  feedback: { thumbs: { weight: 1, missing: 0 } },
} satisfies RewardSettings;

/** More than a team's half of the shared batch, so that the shared checkpoint comes first. */
export const foundingEpisodes = (episodes: number): number => Math.ceil(0.75 * episodes);

/** Each team's, at the end. */
export const unseenTasks = (episodes: number): number => 3 * episodes;

const WAVE = 64;
const USERS_IN_A_TEAM = 5;

export interface TeamsPlan extends Plan {
  /** The chance that a thumb is reported the wrong way round. */
  readonly flip: number;
}

/** One team's unseen tasks. */
export interface TeamRow {
  team: Team;
  policy: string;
  live: string;
  shared: string;
  /** The pipeline's own comparison of the thumbs, flips and all. Null if the team has no adapter. */
  reward: Comparison | null;
  /** The share of replies that the team really wanted, from its own checkpoint and the shared one. */
  wanted: { own: Estimate; shared: Estimate };
}

interface Turn {
  scope: string;
  pool: Pool;
  checkpoint: string;
  isWanted: boolean;
}

/** Two simulated teams use one policy through a running pipeline, each under its own scope. */
export class TeamsScenario {
  private readonly shared: Cycles;
  private readonly turns: Turn[] = [];
  private readonly begun = new Map<string, number>();

  constructor(
    private readonly plan: TeamsPlan,
    private readonly stage: Stage,
  ) {
    this.shared = new Cycles({ ...plan, cycles: 1 }, stage);
  }

  /** Trains one checkpoint on both teams' thumbs, and gives the name of what is live then. */
  async trainShared(): Promise<string> {
    await this.workUpTo(Math.ceil(this.plan.episodes / TEAMS.length));
    // One request more could be the start of a second shared batch, so the users only wait.
    const rest = (): Promise<number> => pause(100, this.stage.signal).then(() => 1);
    await drain(this.shared.run(rest, skip));
    await this.shared.resume();
    return (await this.stage.client.policy(POLICY)).live;
  }

  /** Works until each team has a policy of its own. */
  async found(): Promise<void> {
    const { client, signal } = this.stage;
    await this.workUpTo(foundingEpisodes(this.plan.episodes));
    while ((await client.scopeAdapters(POLICY)).scopes.length < TEAMS.length) {
      await pause(500, signal);
      signal.throwIfAborted();
    }
  }

  /** Each team goes through its cycles, and is then paused and measured on unseen tasks. */
  async trainTeams(shared: string): Promise<TeamRow[]> {
    const activities = new Map<Team, string>();
    await allEnded(
      TEAMS.map((team) => {
        const onProgress = (activity: string): void => {
          activities.set(team, `${team} ${activity.split(',')[0]!}`);
          this.stage.onProgress([...activities.values()].join('; '));
        };
        const policy = scopePolicyName(POLICY, team);
        const cycles = new Cycles({ ...this.plan, policy }, { ...this.stage, onProgress });
        const finale = (): Promise<void> =>
          cycles.repeat(
            () => this.wave(team, 'unseen'),
            unseenTasks(this.plan.episodes),
            'unseen tasks',
          );
        return drain(cycles.run(() => this.wave(team, 'training'), finale));
      }),
    );
    return Promise.all(TEAMS.map((team) => this.rowOf(team, shared)));
  }

  /** The checkpoints that answer a team which the pipeline has never seen. */
  async welcome(): Promise<string[]> {
    await this.wave(TEAMS[0]!, 'unseen', { scope: NEW_TEAM });
    const turns = this.turns.filter(({ scope }) => scope === NEW_TEAM);
    return [...new Set(turns.map(({ checkpoint }) => checkpoint))];
  }

  /** Until each team has exactly so many trainable episodes under the shared policy. */
  private async workUpTo(episodes: number): Promise<void> {
    const { client, signal, onProgress } = this.stage;
    for (;;) {
      signal.throwIfAborted();
      const counts = await client.rows<{ scope: string; found: number }>(
        `SELECT scope, count() AS found FROM episode_rewards
         WHERE policy = '${POLICY}' AND excluded_reason IS NULL GROUP BY scope`,
      );
      const lackOf = (team: Team): number =>
        episodes - (counts.find(({ scope }) => scope === team)?.found ?? 0);
      const short = TEAMS.filter((team) => lackOf(team) > 0);
      if (short.length === 0) return;
      onProgress(`both teams work, ${this.turns.length} requests`);
      await allEnded(
        short.map((team) => this.wave(team, 'training', { length: Math.min(WAVE, lackOf(team)) })),
      );
    }
  }

  private async wave(
    team: Team,
    pool: Pool,
    { scope = team, length = WAVE }: { scope?: string; length?: number } = {},
  ): Promise<number> {
    const signals = Array.from({ length }, async () => {
      const kind = `${pool}-${scope}`;
      this.begun.set(kind, (this.begun.get(kind) ?? 0) + 1);
      const episode = `${kind}-${this.begun.get(kind)}`;
      const random = seededRandom(this.plan.seed, episode);
      const task = drawLoggingTask(pool, random);
      const user = `${scope}-${between(1, USERS_IN_A_TEAM, random)}`;
      const seed = between(0, 2 ** 31 - 1, random);
      const request = { model: POLICY, ...chatOf(task), ...SAMPLING, seed };
      const reply = await this.stage.client.chat(request, { user, episode, scope });

      const { checkpoint, conversation_id, episode_id } = reply;
      const turn = { scope, pool, checkpoint, isWanted: isWanted(team, actOf(reply)) };
      this.turns.push(turn);
      const value = Number(turn.isWanted !== random() < this.plan.flip);
      const ids = { conversation_id, episode_id };
      return [
        { type: 'feedback', id: 'thumb', ...ids, name: 'thumbs', value } as const,
        { type: 'close', id: 'close', ...ids } as const,
      ];
    });
    await this.shared.send((await Promise.all(signals)).flat());
    // The users keep pace with the pipeline, so that a slow machine is not sent more than it needs.
    if (pool === 'training') await this.stage.client.settle(undefined, this.stage.signal);
    return length;
  }

  private async rowOf(team: Team, shared: string): Promise<TeamRow> {
    const policy = scopePolicyName(POLICY, team);
    const { live } = await this.stage.client.policy(policy);
    const unseen = this.turns.filter(({ scope, pool }) => scope === team && pool === 'unseen');
    const wantedOf = (name: string): Estimate => {
      const turns = unseen.filter(({ checkpoint }) => checkpoint === name);
      const share = mean(turns.map((turn) => Number(turn.isWanted)));
      return { mean: share, standard_error: Math.sqrt((share * (1 - share)) / turns.length) };
    };
    const wanted = { own: wantedOf(live), shared: wantedOf(shared) };
    const gain =
      live !== shared && unseen.length > 0 ? await gainOnUnseen(this.stage, policy) : null;
    const reward = gain?.comparisons.find(({ metric }) => metric === 'reward') ?? null;
    return { team, policy, live, shared, reward, wanted };
  }
}

const skip = (): Promise<void> => Promise.resolve();

async function drain(steps: AsyncGenerator): Promise<void> {
  while (!(await steps.next()).done);
}

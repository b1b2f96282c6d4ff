import { isDeepStrictEqual } from 'node:util';
import type { Artifacts } from '../artifacts/artifacts.js';
import type { Policy } from '../config/config.js';
import { checkCoverage } from '../coverage/check.js';
import { afterErasures } from '../forgetting/erasures.js';
import type { Hinter } from '../hints/hinter.js';
import { appendHints } from '../hints/stored.js';
import { awaitConsumers, awaitPlacements, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { KnownModel } from '../model/identity.js';
import type { Hint } from '../records/types.js';
import type { ReleaseCommand } from '../release/decide.js';
import { isTrainable, namesOf, recentOf, type Release } from '../release/release.js';
import type { ScopeFeed } from '../scopes/feed.js';
import { shareOf } from '../tasks/rollouts/settings.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { Closure } from './closure.js';
import {
  keepNewest,
  leaveNewest,
  summariseCohort,
  type Cohort,
  type CohortSummary,
} from './cohort.js';
import { watchInflow, type Inflow } from './inflow.js';
import { writeBatch } from './parquet.js';
import { triggerOf, type Size } from './trigger.js';

const END_OF_TIME = Date.parse('9999-01-01');

/**
 * Makes one policy's batches. A batch is a whole cohort: every episode that arrived before some
 * time, taken only when all of them have closed, so that quick feedback gains no edge.
 */
export class Sealer {
  private readonly closure: Closure;
  /** The last cohort that met no trigger, and the most that it can have come to. */
  private short?: { cohort: Cohort; size: Size; inflow: Inflow };

  constructor(
    private readonly policy: Policy,
    private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
    private readonly base: KnownModel | null = null,
    private readonly hinter?: Hinter,
    /** For a scope's policy. */
    private readonly feed?: ScopeFeed,
  ) {
    this.closure = new Closure(log);
  }

  /** Writes the next batch if its cohort meets a trigger, unless a signal's outage holds it. */
  async trySeal(release: Release, signal: AbortSignal): Promise<ReleaseCommand | null> {
    if (!isTrainable(release)) return null;
    const { policy, feed } = this;
    const { name } = policy;
    const whole: Cohort = {
      policy: name,
      checkpoints: recentOf(release),
      arrived_from: release.sealedUntil,
      arrived_until: await (feed ?? this.closure).closedUntil(name),
    };
    if (!(await this.mayBeReady(whole))) return null;
    if (!feed) return this.measure(release, whole, signal);
    if (!(await feed.hasEpisodesSince(name, whole.arrived_from))) return null;
    // The wait for a place can take hours, and what has closed meanwhile belongs in the batch.
    const measureNow = async (): Promise<ReleaseCommand | null> =>
      this.measure(release, { ...whole, arrived_until: await feed.closedUntil(name) }, signal);
    return feed.whenFreeToTrain(policy, release, measureNow, signal);
  }

  private async measure(
    release: Release,
    whole: Cohort,
    signal: AbortSignal,
  ): Promise<ReleaseCommand | null> {
    const { name, gate } = this.policy;
    const isStillClean = await afterErasures(this.log, this.warehouse, signal);
    const inflow = this.feed?.inflowOf(name) ?? (await watchInflow(this.log, this.policy));
    // Whatever closed before that time is on the log by now, so the warehouse need only catch up.
    await awaitConsumers(() => offsetsOf(this.log, WAREHOUSE), signal);
    const client = await this.warehouse.client();
    const cohort = await leaveNewest(client, whole, gate.held_out);
    const summary = await summariseCohort(client, cohort);
    const reason = this.reasonFor(summary, whole.arrived_until);
    signal.throwIfAborted();
    if (reason) {
      const hold = await checkCoverage(client, this.policy, release, whole.arrived_until);
      if (hold) return hold;
      const seal = await this.write(release, cohort, summary, reason, signal);
      if (await isStillClean()) return seal;
      await this.artifacts.remove(seal.batch.uri);
      return this.measure(release, whole, signal);
    }

    const closed = await summariseCohort(client, { ...whole, arrived_until: END_OF_TIME });
    const first_arrival = summary.episodes > 0 ? summary.first_arrival : cohort.arrived_until;
    const episodes = closed.episodes - gate.held_out;
    this.short = { cohort: whole, size: { ...closed, episodes, first_arrival }, inflow };
    return null;
  }

  /** Only `max_wait` seals a batch that still lacks its share of attempts at tasks. */
  private reasonFor(summary: CohortSummary, until: number): string | null {
    const { batch, tasks } = this.policy;
    const share = shareOf(tasks);
    const { episodes, synthetic } = summary;
    const isMixed = synthetic >= Math.floor(share * Math.min(episodes, batch.min_episodes));
    const waiting = { ...batch, min_episodes: Infinity, min_tokens: undefined };
    return triggerOf(summary, until, isMixed ? batch : waiting);
  }

  /** Whether another query could find a batch. It keeps an idle policy free. */
  private async mayBeReady({ arrived_until, ...rest }: Cohort): Promise<boolean> {
    if (arrived_until <= rest.arrived_from) return false;
    if (!this.short) return true;
    const { cohort, size, inflow } = this.short;
    if (!isDeepStrictEqual(cohort, { ...cohort, ...rest })) return true;
    if (arrived_until <= cohort.arrived_until) return false;
    const { episodes, tokens } = await inflow();
    const most = { ...size, episodes: size.episodes + episodes, tokens: size.tokens + tokens };
    return triggerOf(most, arrived_until, this.policy.batch) !== null;
  }

  private async write(
    { batches }: Release,
    cohort: Cohort,
    summary: CohortSummary,
    reason: string,
    signal: AbortSignal,
  ): Promise<Extract<ReleaseCommand, { type: 'seal' }>> {
    const { name, trainer, trainer_timeout, training, batch: settings } = this.policy;
    const client = await this.warehouse.client();
    if (summary.episodes > settings.max_episodes) {
      cohort = await keepNewest(client, cohort, settings.max_episodes);
      summary = await summariseCohort(client, cohort);
    }
    const { episodes, mean_reward, reward_version } = summary;
    // Attempts are measured against their groups, and their rewards say nothing of the users'.
    const hasTasks = shareOf(this.policy.tasks) > 0;
    const baseline = (hasTasks ? summary.mean_of_others : null) ?? mean_reward;
    if (hasTasks) reason += `; ${summary.synthetic} of its ${episodes} are synthetic`;
    const { batch_id } = namesOf(name, batches + 1);
    const record = (hints: Hint[]): Promise<void> => appendHints(this.log, hints);
    const hinted = await this.hinter?.prepare(client, cohort, batch_id, baseline, record, signal);
    if (hinted) await awaitPlacements(this.log, signal);
    const [file] = await this.artifacts.put(`${name}/${batch_id}.parquet`, (path) =>
      writeBatch(client, cohort, baseline, path, hinted, settings.max_user_share),
    );
    const { arrived_from, arrived_until } = cohort;
    const terms = {
      reason,
      trainer,
      base_revision: this.base?.revision ?? null,
      tokenizer_hash: this.base?.tokenizer_hash ?? null,
      settings: training,
      deadline: Math.ceil(this.log.now() + trainer_timeout),
    };
    const contents = { arrived_from, arrived_until, episodes, mean_reward, reward_version };
    return { type: 'seal', batch: { ...terms, ...contents, ...file } };
  }
}

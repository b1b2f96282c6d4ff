import type { Artifacts } from '../artifacts/artifacts.js';
import type { Policy } from '../config/config.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { KnownModel } from '../model/identity.js';
import type { ReleaseCommand } from '../release/decide.js';
import { namesOf, recentOf, type Release } from '../release/release.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { Closure } from './closure.js';
import { keepNewest, summariseCohort, type Cohort } from './cohort.js';
import { writeBatch } from './parquet.js';

const END_OF_TIME = Date.parse('9999-01-01');

/**
 * Makes one policy's batches. A batch is a whole cohort: every episode that arrived before some
 * time, taken only when all of them have closed, so that quick feedback gains no edge.
 */
export class Sealer {
  private readonly closure: Closure;
  /** What must happen before another query could find a batch. It keeps an idle policy free. */
  private awaited = { batches: 0, rewards: 0, closedAfter: 0 };

  constructor(
    private readonly policy: Policy,
    private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
    private readonly base: KnownModel | null = null,
  ) {
    this.closure = new Closure(log);
  }

  /** Writes the next batch, if its cohort is large enough. */
  async trySeal(release: Release, signal: AbortSignal): Promise<ReleaseCommand | null> {
    const { name, trainer, trainer_timeout, training, batch: size } = this.policy;
    const { batches } = release;
    const closedUntil = await this.closure.closedUntil(name);
    const rewards = (await this.log.extents('rewards')).reduce((sum, { end }) => sum + end, 0);
    if (this.awaited.batches !== batches) this.awaited = { batches, rewards: 0, closedAfter: 0 };
    if (rewards < this.awaited.rewards || closedUntil <= this.awaited.closedAfter) return null;

    // Whatever closed before that time is on the log by now, so the warehouse need only catch up.
    await awaitConsumers(() => offsetsOf(this.log, WAREHOUSE), signal);
    const client = await this.warehouse.client();
    const whole: Cohort = {
      policy: name,
      checkpoints: recentOf(release),
      arrived_from: release.sealedUntil,
      arrived_until: closedUntil,
    };
    let summary = await summariseCohort(client, whole);
    if (summary.episodes < size.min_episodes) {
      const ready = await summariseCohort(client, { ...whole, arrived_until: END_OF_TIME });
      const lacking = size.min_episodes - ready.episodes;
      this.awaited = { batches, rewards: rewards + lacking, closedAfter: closedUntil };
      return null;
    }

    let cohort = whole;
    if (summary.episodes > size.max_episodes) {
      cohort = await keepNewest(client, whole, size.max_episodes);
      summary = await summariseCohort(client, cohort);
    }
    const [file] = await this.artifacts.put(
      `${name}/${namesOf(name, batches + 1).batch_id}.parquet`,
      (path) => writeBatch(client, cohort, summary.mean_reward, path),
    );
    const { arrived_from, arrived_until } = cohort;
    const terms = {
      reason: `${size.min_episodes} episodes are ready`,
      trainer,
      base_revision: this.base?.revision ?? null,
      tokenizer_hash: this.base?.tokenizer_hash ?? null,
      settings: training,
      deadline: Math.ceil(this.log.now() + trainer_timeout),
    };
    return { type: 'seal', batch: { ...terms, arrived_from, arrived_until, ...summary, ...file } };
  }
}

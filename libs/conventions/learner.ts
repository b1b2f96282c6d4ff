import { Closure } from '../batches/closure.js';
import { afterErasures } from '../forgetting/erasures.js';
import { tombstonesOf } from '../forgetting/tombstones.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import { Recent } from '../memory/recent.js';
import type { Convention } from '../records/types.js';
import { OF_POLICY } from '../scopes/names.js';
import { sum } from '../stats/sum.js';
import { select } from '../warehouse/select.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { SINCE, UNTIL } from './cohort.js';
import { Corrections } from './corrections.js';
import { gatherArms, pauseOfCredit } from './credit.js';
import { derive, episodesBeforeNextLook } from './deriving/derive.js';
import { review } from './review.js';
import { HELD_OUT, SHOWN } from './selection.js';
import { covers, type ConventionSettings } from './settings.js';
import { readConventions, type Stored } from './stored.js';

const REMEMBERED = 50_000;

/** How many of a scope's episodes are new. */
interface News {
  scope: string;
  checked: number;
  drawn: number;
  /** These are not yet part of a whole cohort. */
  waiting: number;
}

/**
 * Derives, credits and retires one policy's conventions. It stores nothing of its own: a new leader
 * looks once at each scope that was active in the lookback, and then at those with new episodes.
 */
export class Learner {
  private readonly closure: Closure;
  private corrections = new Corrections();
  /** By scope, the checked episodes still to come before it is read again, which the cache may not spare. */
  private awaited = new Recent<number>(REMEMBERED);
  private readonly creditedAt = new Recent<number>(REMEMBERED);
  private since = 0;
  /** How many rewards the log had when there was last nothing left to read. */
  private settledAt?: number;
  /** How many tombstones there were at the last pass. */
  private heeded = 0;

  constructor(
    private readonly policy: string,
    private readonly settings: ConventionSettings,
    private readonly log: Log,
    private readonly warehouse: Warehouse,
  ) {
    this.closure = new Closure(log);
  }

  /** While no episode closes, this asks nothing of the warehouse. */
  async pass(write: (records: Convention[]) => Promise<void>, signal: AbortSignal): Promise<void> {
    const { policy, settings, log } = this;
    await this.heedTombstones();
    const rewards = sum((await log.extents('rewards')).map(({ end }) => end));
    if (rewards === this.settledAt) return;
    const isStillClean = await afterErasures(log, this.warehouse, signal);
    const until = Math.max(this.since, await this.closure.familyClosedUntil(policy));
    // For the cohort's episodes, and for all that was last written of the conventions.
    await awaitConsumers(() => offsetsOf(log, WAREHOUSE), signal);
    const client = await this.warehouse.client();
    const now = Math.floor(log.now());
    const cohort = { policy, since: Math.max(0, now - settings.lookback), until };
    const news = await select<News>(
      client,
      `SELECT assumeNotNull(scope) AS scope, countIf(${UNTIL} AND edit_persistence IS NOT NULL) AS checked,
         countIf(${UNTIL} AND concat(attributes['${SHOWN}'], attributes['${HELD_OUT}']) != '') AS drawn,
         countIf(NOT ${UNTIL}) AS waiting
       FROM raw_rewards_by_arrival AS raw WHERE ${OF_POLICY} AND ${SINCE} AND raw.scope IS NOT NULL
       GROUP BY scope`,
      { ...cohort, since: Math.max(cohort.since, this.since) },
    );

    for (const { scope, checked, drawn } of news) {
      if (checked + drawn === 0 || !covers(settings, scope)) continue;
      signal.throwIfAborted();
      const awaited = (this.awaited.get(scope) ?? 0) - checked;
      const looks = checked > 0 && awaited <= 0;
      const taught = looks ? await this.corrections.of(client, cohort, scope, signal) : [];
      const derived = derive(taught, settings);
      if (derived.length + drawn > 0) {
        const stored = await readConventions(client, { policy, scope });
        const onTrial = stored.filter((one) => drawn > 0 && this.isDueCredit(one, now));
        const arms = await gatherArms(client, cohort, onTrial);
        const records = review({ policy, scope, stored, derived, arms, now }, settings);
        if (!(await isStillClean())) return;
        if (records.length > 0) await write(records);
        for (const { id } of onTrial) this.creditedAt.set(id, now);
      }
      this.awaited.set(scope, looks ? episodesBeforeNextLook(taught.length) : awaited);
    }
    this.since = until;
    this.settledAt = news.some(({ waiting }) => waiting > 0) ? undefined : rewards;
  }

  /** After a forgetting it starts afresh, and so derives again what the others' episodes bear out. */
  private async heedTombstones(): Promise<void> {
    const tombstones = tombstonesOf(this.log);
    await tombstones.catchUp();
    if (tombstones.count === this.heeded) return;
    this.heeded = tombstones.count;
    this.corrections = new Corrections();
    this.awaited = new Recent(REMEMBERED);
    [this.since, this.settledAt] = [0, undefined];
  }

  private isDueCredit({ id, status, derived_at }: Stored, now: number): boolean {
    const waited = now - (this.creditedAt.get(id) ?? 0);
    return status === 'active' && waited >= pauseOfCredit(now - derived_at);
  }
}

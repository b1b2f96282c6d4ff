import { Inject, Injectable, ServiceUnavailableException } from '@nestjs/common';
import { describeError } from '../../libs/errors/errors.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import {
  abandonment,
  learnersOf,
  spreadOf,
  type Exclusion,
  type Spread,
} from '../../libs/operating/exclusion.js';
import type { PeriodExcluded } from '../../libs/records/types.js';
import type { ReleaseEvent } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { isScopePolicy } from '../../libs/scopes/names.js';
import { sum } from '../../libs/stats/sum.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { LOG } from '../runtime/tokens.js';
import { fromLog } from './outages.js';

/** Takes a period out of training, and finds what has learned from it. */
@Injectable()
export class ExclusionsService {
  constructor(
    @Inject(LOG) private readonly log: Log,
    private readonly releases: Releases,
    private readonly warehouse: Warehouse,
  ) {}

  /** A period of a configured policy is one of its scopes' too, whose episodes it would have had. */
  async exclude(period: PeriodExcluded, isDryRun: boolean): Promise<Exclusion> {
    await fromLog(() => this.releases.catchUp());
    const whole = await this.excludeOne(period, isDryRun);
    for (const policy of this.releases.scopesOf(period.policy)) {
      const { episodes, checkpoints, abandoned } = await this.excludeOne(
        { ...period, policy },
        isDryRun,
      );
      whole.episodes += episodes;
      whole.checkpoints.push(...checkpoints);
      whole.abandoned ??= abandoned;
    }
    return whole;
  }

  private async excludeOne(period: PeriodExcluded, isDryRun: boolean): Promise<Exclusion> {
    const { releases } = this;
    const counted = releases.of(period.policy).batches;
    const spread = await this.count(period);
    const endOpenBatch = () => abandonment(releases.of(period.policy), period, spread, counted);

    let ended = endOpenBatch();
    if (!isDryRun) {
      await this.append(ended ? [ended, period] : [period]);
      // The controller may have sealed a batch just before it could read of the period.
      const overtaken = endOpenBatch();
      if (overtaken) await this.append([overtaken, period]);
      ended = overtaken ?? ended;
    }
    const checkpoints = learnersOf(releases.of(period.policy), releases.batches, spread);
    const episodes = sum([...spread.values()]) - sum(checkpoints.map((one) => one.episodes));
    return { period, episodes, checkpoints, abandoned: ended?.batch_id ?? null };
  }

  private async count(period: PeriodExcluded): Promise<Spread> {
    try {
      await awaitConsumers(() => offsetsOf(this.log, WAREHOUSE));
      return await spreadOf(await this.warehouse.client(), period);
    } catch (error) {
      throw new ServiceUnavailableException(
        `nothing was excluded${isScopePolicy(period.policy) ? ` from ${period.policy} or any later scope` : ''}: ${describeError(error)}`,
      );
    }
  }

  private append(events: ReleaseEvent[]): Promise<void> {
    return fromLog((signal) => this.releases.append(events, (m) => this.log.append(m), signal));
  }
}

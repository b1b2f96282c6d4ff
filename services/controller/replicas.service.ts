import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { untilAborted, withDeadline } from '../../libs/processes/deadline.js';
import { pause } from '../../libs/processes/pause.js';
import { isTrained } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { Policies } from '../../libs/scopes/policies.js';
import { adapterName } from '../../libs/serving/adapter-name.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { reconcile, type Wanted } from '../../libs/serving/reconcile.js';
import type { Replica } from '../../libs/serving/replica.js';
import { routableOf, servingOf } from '../../libs/serving/routable.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOGGER } from '../runtime/tokens.js';

const RECONCILE_MS = 1000;
const FIRST_PASS_MS = 15_000;

/**
 * Keeps on each replica whatever can be routed to, since a restarted server has forgotten its
 * adapters. It decides nothing, so a standby does it too.
 */
@Injectable()
export class ReplicasService implements OnModuleInit {
  private readonly troubled = new Set<Replica>();

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(Fleet) private readonly fleet: Fleet | null,
    private readonly releases: Releases,
    private readonly policies: Policies,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  /** The first pass comes before the gateway listens, so that the live checkpoint answers at once. */
  async onModuleInit(): Promise<void> {
    const { fleet } = this;
    if (!fleet) return;
    await this.releases.catchUp();
    const first = Promise.all(fleet.replicas.map((replica) => this.tend(fleet, replica)));
    await withDeadline(first, FIRST_PASS_MS, 'a replica').catch(() => undefined);
    // Apart from the replicas' jobs, which go by what was last read while the log is down.
    this.jobs.repeat('releases', (signal) => this.releases.catchUp({ waitMs: 1000, signal }));
    for (const replica of fleet.replicas) {
      this.jobs.repeat('adapters', async (signal) => {
        await pause(RECONCILE_MS, signal);
        if (!signal.aborted) await untilAborted(this.tend(fleet, replica), signal);
      });
    }
  }

  private async tend(fleet: Fleet, replica: Replica): Promise<void> {
    const wanted = this.wanted(fleet);
    if (!wanted) return;
    const faults = await reconcile(replica, wanted);
    if (this.jobs.signal.aborted) return;
    const labels = { replica: replica.server.url };
    this.metrics.replicaReady.set(labels, faults.length === 0 ? 1 : 0);
    if (faults.length === 0) {
      if (this.troubled.delete(replica)) this.logger.info(labels, 'a replica is in order again');
    } else if (!this.troubled.has(replica)) {
      this.troubled.add(replica);
      this.logger.error(labels, `a replica is not in order: ${faults.join('; ')}`);
    }
  }

  /** Null until something is published: a server that is only observed is left alone. */
  private wanted(fleet: Fleet): Wanted | null {
    const own = new Set(this.releases.batches.published().map(adapterName));
    if (own.size === 0) return null;
    const adapters = [...this.policies.all().values()]
      .flatMap(({ name, mode }) =>
        routableOf(servingOf(this.releases, name, fleet.main.model), mode),
      )
      .filter(isTrained)
      .filter((published) => !fleet.whyUnfit(published));
    return { adapters, isOwn: (name) => own.has(name), graceMs: this.config.model.unload_after };
  }
}

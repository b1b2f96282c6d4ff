import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config, Policy } from '../../libs/config/config.js';
import { awaitConsumers, offsetsOf, REWARDER, SCORER, WAREHOUSE } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { toMessage } from '../../libs/log/topics.js';
import { allEnded } from '../../libs/processes/all-ended.js';
import { pause } from '../../libs/processes/pause.js';
import { holdOf, isTrainable } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { sandboxOf } from '../../libs/sandbox/configured.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { countForBatch, shortfallOf } from '../../libs/tasks/rollouts/quota.js';
import { Rollouts } from '../../libs/tasks/rollouts/rollouts.js';
import { shareOf } from '../../libs/tasks/rollouts/settings.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { requireRoom } from '../runtime/data-folder.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

const IDLE_MS = 2000;

/** Keeps each policy's next batch supplied with its share of attempts at synthetic tasks. */
@Injectable()
export class RolloutsService implements OnModuleInit {
  private readonly rollouts = new Map<string, Rollouts>();

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(LOG) private readonly log: Log,
    @Inject(Fleet) private readonly fleet: Fleet | null,
    private readonly releases: Releases,
    private readonly warehouse: Warehouse,
  ) {}

  async onModuleInit(): Promise<void> {
    for (const policy of this.config.policies.values()) {
      if (policy.mode === 'observe' || shareOf(policy.tasks) === 0) continue;
      this.rollouts.set(policy.name, await Rollouts.open(this.config, policy));
    }
    if (this.rollouts.size > 0) await sandboxOf(this.config).check(new AbortController().signal);
  }

  has({ name }: Policy): boolean {
    return this.rollouts.has(name);
  }

  /** Makes the attempts that are missing now, or waits a while. */
  async supply(policy: Policy, signal: AbortSignal): Promise<void> {
    const { fleet, log, releases } = this;
    if (!fleet) throw new Error('the evaluator has no model server to ask: set model.url');
    await releases.catchUp();
    if (!this.mayAttempt(policy)) return pause(IDLE_MS, signal);
    // The last attempts must be in the count, or they would be made again.
    for (const stage of [[SCORER], [REWARDER], WAREHOUSE]) {
      await awaitConsumers(() => offsetsOf(log, stage), signal);
    }
    const counted = releases.of(policy.name);
    let missing = shortfallOf(
      await countForBatch(await this.warehouse.client(), counted, policy),
      policy,
    );
    if (missing <= 0) return pause(IDLE_MS, signal);

    const work = async (): Promise<void> => {
      while (missing > 0) {
        missing -= policy.tasks.attempts;
        await releases.catchUp();
        const release = releases.of(policy.name);
        if (release.batches !== counted.batches || !this.mayAttempt(policy)) return;
        requireRoom(this.config);
        const events = await this.rollouts.get(policy.name)!.next(release, fleet, signal);
        signal.throwIfAborted();
        if (typeof events === 'string') this.logger.warn({ policy: policy.name }, events);
        else await log.append(events.map((event) => toMessage(event)));
      }
    };
    const { concurrency: length } = policy.tasks;
    await allEnded(Array.from({ length }, () => work().finally(() => (missing = 0))));
  }

  /** With no users to keep pace with, attempts wait for the checkpoint that the batch will train. */
  private mayAttempt({ name, tasks }: Policy): boolean {
    const release = this.releases.of(name);
    const isEarly = tasks.share === 1 && release.cycle.phase !== 'collecting';
    return !isEarly && holdOf(release) === null && isTrainable(release);
  }
}

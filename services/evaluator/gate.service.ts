import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import type { Config, Policy } from '../../libs/config/config.js';
import { Gate } from '../../libs/gate/gate.js';
import { OffPolicy } from '../../libs/gate/off-policy/off-policy.js';
import { unlessDropped } from '../../libs/gate/unless-dropped.js';
import type { Log } from '../../libs/log/log.js';
import { Turnstile } from '../../libs/processes/turnstile.js';
import type { CheckpointEvaluated } from '../../libs/records/types.js';
import type { Release } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { configuredOf } from '../../libs/scopes/names.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

/** Judges a candidate before it gets any traffic. */
@Injectable()
export class GateService implements OnModuleInit {
  private readonly gates = new Map<string, Gate>();
  /** Scopes take turns, so that their suites do not all ask the model server at once. */
  private readonly turns = new Turnstile(1);

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(LOG) private readonly log: Log,
    @Inject(Fleet) private readonly fleet: Fleet | null,
    private readonly releases: Releases,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
  ) {}

  /** A suite that cannot be run stops the start, rather than the first candidate hours later. */
  async onModuleInit(): Promise<void> {
    const { config, fleet } = this;
    const offPolicy = new OffPolicy(config.model, this.log, this.warehouse, this.artifacts);
    for (const policy of config.policies.values()) {
      if (policy.mode === 'observe') continue;
      this.gates.set(policy.name, await Gate.open(config, policy, { fleet, offPolicy }));
    }
  }

  /** The verdict of the next check that the candidate lacks, if it lacks one and still stands. */
  async check(
    policy: Policy,
    release: Release,
    signal: AbortSignal,
  ): Promise<CheckpointEvaluated | null> {
    const { name } = policy;
    const gate = this.gates.get(name) ?? this.gates.get(configuredOf(name))!.forScope(policy);
    this.gates.set(name, gate);
    if (!gate.hasWork(release)) return null;
    const checkNext = (): Promise<CheckpointEvaluated | null> =>
      unlessDropped(this.releases, release, signal, (until) => gate.checkNext(release, until));
    const isCurrent = (): boolean => !signal.aborted && this.releases.of(name) === release;
    const result = await (release.shared
      ? this.turns.run(async () => (isCurrent() ? checkNext() : null))
      : checkNext());
    if (result) {
      const { policy, checkpoint, check, verdict, reason } = result;
      this.logger.info({ policy, checkpoint, check, verdict }, reason);
    }
    return result;
  }
}

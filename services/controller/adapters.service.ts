import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { describeError } from '../../libs/errors/errors.js';
import type { Log } from '../../libs/log/log.js';
import { untilAborted } from '../../libs/processes/deadline.js';
import { pause } from '../../libs/processes/pause.js';
import type { ReleaseCommand } from '../../libs/release/decide.js';
import { trialOf, type Release } from '../../libs/release/release.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { restorable, reviveOn } from '../../libs/serving/restore.js';
import { newLineage } from '../../libs/serving/routable.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';
import { firstRevision } from './first-model.js';

const RETRY_MS = 1000;

/** Gateways route by an event as soon as they read it, so the servers must be ready before. */
@Injectable()
export class AdaptersService implements OnModuleInit {
  private first: string | null = null;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(Fleet) private readonly fleet: Fleet | null,
  ) {}

  async onModuleInit(): Promise<void> {
    const { data, log } = this.config;
    const revision = this.fleet?.main.model?.revision;
    // On Kafka, a process's folder says nothing of the log.
    if (revision && !log.kafka) this.first = await firstRevision(data, revision);
  }

  /** The command that comes before any other step, if the base model has changed. */
  newLineage(release: Release): ReleaseCommand | null {
    return newLineage(
      release,
      this.fleet?.main.model ?? null,
      Math.floor(this.log.now()),
      this.first,
    );
  }

  /**
   * The command once the servers are ready for it, or another if they never will be. It waits out
   * an outage, so `signal` must abort once the release moves on to something more urgent.
   */
  async prepare(
    release: Release,
    command: ReleaseCommand,
    signal: AbortSignal,
  ): Promise<ReleaseCommand | null> {
    if (!['start_stage', 'promote', 'roll_back'].includes(command.type)) return command;
    return untilAborted(this.persist(release, command, signal), signal);
  }

  private async persist(
    release: Release,
    command: ReleaseCommand,
    signal: AbortSignal,
  ): Promise<ReleaseCommand | null> {
    const isOver = (): boolean => signal.aborted;
    for (let tries = 0; !isOver(); tries++) {
      try {
        return await this.attempt(release, command, signal);
      } catch (error) {
        if (tries === 0 && !isOver()) {
          const { policy } = release;
          this.logger.warn({ policy }, `${command.type} waits: ${describeError(error)}`);
        }
        await pause(RETRY_MS, signal);
      }
    }
    return null;
  }

  private async attempt(
    release: Release,
    command: ReleaseCommand,
    signal: AbortSignal,
  ): Promise<ReleaseCommand> {
    const { fleet } = this;
    if (command.type === 'roll_back') {
      return fleet ? restorable(release, command, reviveOn(fleet, signal)) : command;
    }
    const trial = trialOf(release);
    if (!trial) return command;
    if (!fleet) throw new Error('there is no model server; run the sampler, or set model.url');
    const { verdict, reason } = await fleet.prepare(trial.candidate, signal);
    return verdict === 'pass' ? command : { type: 'reject', reason };
  }
}

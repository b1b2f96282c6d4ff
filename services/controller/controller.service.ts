import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import { Closure } from '../../libs/batches/closure.js';
import { Sealer } from '../../libs/batches/sealer.js';
import type { Config, Policy } from '../../libs/config/config.js';
import { checkCoverage, restsOnSignals } from '../../libs/coverage/check.js';
import { Hinter } from '../../libs/hints/hinter.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { pause } from '../../libs/processes/pause.js';
import { decide, type ReleaseCommand } from '../../libs/release/decide.js';
import { nextStep } from '../../libs/release/next-step.js';
import type { Release } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { MODES } from '../../libs/release/settings.js';
import type { ScopeFeed } from '../../libs/scopes/feed.js';
import { Founder } from '../../libs/scopes/founder.js';
import { configuredOf, labelOf } from '../../libs/scopes/names.js';
import { ModelServer } from '../../libs/serving/model-server.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from '../runtime/jobs.js';
import { Leadership, type Append } from '../runtime/leadership.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';
import { AdaptersService } from './adapters.service.js';

const POLL_MS = 200;
const WATCH_MS = 1000;

/** Gives the command that is due, once all that it needs is done. */
type Planner = (release: Release, signal: AbortSignal) => Promise<ReleaseCommand | null>;

/** Drives each policy's release: does what a step needs, then appends what was decided. */
@Injectable()
export class ControllerService implements OnModuleInit, OnApplicationBootstrap {
  private readonly hinters = new Map<string, Hinter>();

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(LOG) private readonly log: Log,
    @Inject(ModelServer) private readonly server: ModelServer | null,
    private readonly releases: Releases,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
    private readonly adapters: AdaptersService,
    private readonly leadership: Leadership,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  /** A tokenizer that cannot be used stops the start, where it would else hold up every batch. */
  async onModuleInit(): Promise<void> {
    const { source } = this.config.model;
    for (const { name, mode, hints } of this.config.policies.values()) {
      if (!source || mode === 'observe' || !hints) continue;
      const warn = (message: string): void => this.logger.warn({ policy: name }, message);
      const hinter = new Hinter(hints, source, warn);
      await hinter.open();
      this.hinters.set(name, hinter);
    }
  }

  onApplicationBootstrap(): void {
    this.leadership.runWithScopes('controller', MODES, (policy, append, feed) => {
      const plan = this.plannerFor(policy, feed);
      const control = async (signal: AbortSignal): Promise<void> => {
        if (!feed) await this.releases.catchUp();
        const release = this.releases.of(policy.name);
        const command = await this.nextCommand(release, plan, signal, feed);
        const isCurrent = this.releases.of(policy.name) === release && !signal.aborted;
        if (command && isCurrent) await this.execute(release, command, append);
      };
      if (feed || !policy.scope_adapters || policy.mode === 'observe') return control;
      return async (lead) => {
        await Promise.all([
          this.jobs.loop(`controller ${policy.name}`, control, lead),
          this.jobs.loop(`founder ${policy.name}`, this.foundingOf(policy, append), lead),
        ]);
      };
    });
  }

  private foundingOf(parent: Policy, append: Append): (signal: AbortSignal) => Promise<void> {
    const founder = new Founder(parent, this.log, this.warehouse, this.releases);
    return async (signal) => {
      await this.releases.catchUp();
      const events = await founder.find(signal);
      await append(events);
      for (const { type, ...event } of events) this.logger.info(event, type);
      await pause(WATCH_MS, signal);
    };
  }

  /**
   * Null as soon as the release moves on. Whatever was under way is then left behind, its retries
   * too, so that a rollback waits for neither the warehouse nor a model server.
   */
  private async nextCommand(
    release: Release,
    plan: Planner,
    signal: AbortSignal,
    feed?: ScopeFeed,
  ): Promise<ReleaseCommand | null> {
    const over = new AbortController();
    const current = AbortSignal.any([signal, over.signal]);
    let found: ReleaseCommand | null = null;
    const attempt = async (): Promise<void> => {
      const sleep = feed?.mark(release.policy) ?? (() => pause(POLL_MS, current));
      const command = await plan(release, current);
      if (!command || decide(release, command).length === 0) return sleep(current);
      found = command;
      over.abort();
    };
    const planning = this.jobs.loop(`controller ${release.policy}`, attempt, current);
    const hasMoved = (): boolean => this.releases.of(release.policy) !== release;
    try {
      await feed?.until(hasMoved, current);
      while (!current.aborted && !hasMoved()) {
        await this.releases.catchUp({ waitMs: WATCH_MS, signal: current });
      }
    } catch (error) {
      if (!current.aborted) throw error;
    } finally {
      over.abort();
    }
    // The stores are closed after a stop, so nothing may be left running then.
    if (signal.aborted) await planning;
    return found;
  }

  private plannerFor(policy: Policy, feed?: ScopeFeed): Planner {
    const { log, warehouse, adapters } = this;
    const hinter = this.hinters.get(configuredOf(policy.name));
    const sealer = new Sealer(
      policy,
      log,
      warehouse,
      this.artifacts,
      this.server?.model,
      hinter,
      feed,
    );
    const closure = new Closure(log);
    const findHold: Planner = async (release, signal) => {
      const until = await (feed ?? closure).closedUntil(policy.name);
      await awaitConsumers(() => offsetsOf(log, WAREHOUSE), signal);
      return checkCoverage(await warehouse.client(), policy, release, until);
    };
    return async (release, signal) => {
      const step = adapters.newLineage(release) ?? nextStep(release, policy, log.now());
      if (step.type === 'wait') return null;
      const hold = restsOnSignals(step, release, policy) ? await findHold(release, signal) : null;
      const command =
        step.type === 'collect' ? await sealer.trySeal(release, signal) : (hold ?? step);
      return command && adapters.prepare(release, command, signal);
    };
  }

  private async execute(release: Release, command: ReleaseCommand, append: Append): Promise<void> {
    const events = decide(release, command);
    await append(events);
    // The alerts log a failure, whoever reported it.
    if (command.type === 'time_out') return;
    for (const { type, ...event } of events) this.logger.info(event, type);
    if (command.type !== 'promote' && command.type !== 'reject') return;
    const seconds = (this.log.now() - release.sealedUntil) / 1000;
    this.metrics.cycleSeconds.observe(
      { policy: labelOf(release.policy), outcome: command.type },
      seconds,
    );
  }
}

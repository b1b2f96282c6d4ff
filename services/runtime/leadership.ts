import { setMaxListeners } from 'node:events';
import { Inject, Injectable } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config, Policy } from '../../libs/config/config.js';
import type { Claim, Log, Message } from '../../libs/log/log.js';
import type { ReleaseEvent } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import type { Mode } from '../../libs/release/settings.js';
import { ScopeFeed } from '../../libs/scopes/feed.js';
import { Policies } from '../../libs/scopes/policies.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from './jobs.js';
import { Metrics } from './metrics.js';
import { CONFIG, LOG, LOGGER } from './tokens.js';

export type Append = (events: ReleaseEvent[]) => Promise<void>;

/** What is repeated for one policy. Its signal aborts when the lead is lost. */
type Step = (signal: AbortSignal) => Promise<void>;

/** For a scope's policy it is given the feed, on which it must sleep rather than poll. */
type Duty = (policy: Policy, append: Append, feed?: ScopeFeed) => Step;

/** For records of other topics, which a deposed leader cannot write either. */
type Write = (messages: Message[]) => Promise<void>;

type AnyDuty = (policy: Policy, append: Append, feed: ScopeFeed | undefined, write: Write) => Step;

/**
 * Lets one process of a service act, while the others stand by. The lead is the claim on the
 * checkpoints topic, and events are written through that claim, so a deposed leader writes none.
 */
@Injectable()
export class Leadership {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly releases: Releases,
    private readonly policies: Policies,
    private readonly warehouse: Warehouse,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  /** For each policy in one of these modes, and for each of its scopes' from when that is founded. */
  runWithScopes(service: string, modes: readonly Mode[], duty: Duty): void {
    const policies = [...this.config.policies.values()].filter(({ mode }) => modes.includes(mode));
    const parents = policies.filter(({ scope_adapters }) => scope_adapters);
    this.runFor(policies, service, duty, parents);
  }

  /** For a duty that decides nothing of the release. */
  runWriting(
    service: string,
    policies: Policy[],
    duty: (policy: Policy, write: Write) => Step,
  ): void {
    this.runFor(policies, service, (policy, _append, _feed, write) => duty(policy, write));
  }

  private runFor(policies: Policy[], service: string, duty: AnyDuty, parents: Policy[] = []): void {
    if (policies.length === 0) return;
    this.metrics.leader.set({ service }, 0);
    this.jobs.repeat(service, (signal) =>
      this.log.consume({ group: service, topic: 'checkpoints' }, signal, async (claim) => {
        this.logger.debug({ service }, 'leading');
        this.metrics.leader.set({ service }, 1);
        try {
          await this.lead(service, claim, policies, duty, parents);
        } finally {
          this.metrics.leader.set({ service }, 0);
        }
      }),
    );
  }

  private async lead(
    service: string,
    claim: Claim,
    policies: Policy[],
    duty: AnyDuty,
    parents: Policy[],
  ): Promise<void> {
    // What the last leader wrote may lie hidden behind another service's open transaction. An empty
    // poll says that nothing does.
    while ((await claim.poll(0)).length > 0);
    const failed = new AbortController();
    const signal = AbortSignal.any([claim.signal, failed.signal]);
    setMaxListeners(0, signal);
    let writing = Promise.resolve();
    // A claim commits one thing at a time. After a failure nobody knows what was written, so the
    // lead is given up: the next claim settles that.
    const write = (messages: Message[]): Promise<void> => {
      writing = writing.then(() => claim.commit(claim.position, messages));
      writing.catch((error: unknown) => failed.abort(error));
      return writing;
    };
    const append: Append = (events) => this.releases.append(events, write, signal);
    const start = (policy: Policy, feed?: ScopeFeed): Promise<void> =>
      this.jobs.loop(`${service} ${policy.name}`, duty(policy, append, feed, write), signal);
    await Promise.all([
      ...policies.map((policy) => start(policy)),
      parents.length > 0 && this.leadScopes(service, parents, start, signal),
    ]);
    failed.signal.throwIfAborted();
  }

  private async leadScopes(
    service: string,
    parents: Policy[],
    start: (policy: Policy, feed: ScopeFeed) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    const feed = new ScopeFeed(this.log, this.warehouse, this.releases, signal);
    const started = new Map<string, Promise<void>>();
    const step = (): Promise<void> => {
      for (const policy of parents.flatMap(({ name }) => this.policies.scopesOf(name))) {
        if (!started.has(policy.name)) started.set(policy.name, start(policy, feed));
      }
      return feed.readReleases();
    };
    const job = `${service} scopes`;
    await Promise.all([
      this.jobs.loop(job, step, signal),
      this.jobs.loop(job, () => feed.readRewards(), signal),
    ]);
    await Promise.all(started.values());
  }
}

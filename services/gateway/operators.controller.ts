import { Body, ConflictException, Controller, HttpCode, Inject, Param, Post } from '@nestjs/common';
import type { Config } from '../../libs/config/config.js';
import { parseRequest } from '../../libs/history/requests.js';
import { Follower } from '../../libs/log/follower.js';
import type { Log } from '../../libs/log/log.js';
import { exclusionRequest, type Exclusion } from '../../libs/operating/exclusion.js';
import type { OperatorRequested } from '../../libs/records/types.js';
import { liveOf, type ReleaseEvent } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import {
  isPending,
  operatorRequest,
  settlementOf,
  subjectOf,
  whyRefuse,
  type Operation,
} from '../../libs/release/requests.js';
import { Policies } from '../../libs/scopes/policies.js';
import { AllowOwnPolicy } from '../runtime/allow.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { ExclusionsService } from './exclusions.service.js';
import { fromLog } from './outages.js';
import { anyPolicyNamed } from './policies.js';

const POLL_MS = 100;

/** An operator → operator_requested or period_excluded */
@Controller('v1/policies/:name')
export class OperatorsController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly releases: Releases,
    private readonly policies: Policies,
    private readonly exclusions: ExclusionsService,
  ) {}

  @Post('requests')
  @AllowOwnPolicy('admin')
  @HttpCode(200)
  async request(@Param('name') policy: string, @Body() body?: string): Promise<Operation> {
    const { mode } = anyPolicyNamed(this.config, this.policies, policy);
    const { action, checkpoint, reason, wait } = parseRequest(operatorRequest, body);
    const [extent] = await fromLog(() => this.log.extents('checkpoints'));
    await fromLog(() => this.releases.catchUp());
    const release = this.releases.of(policy);
    const request: OperatorRequested = {
      type: 'operator_requested',
      policy,
      action,
      checkpoint: checkpoint ?? subjectOf(release, action),
      at: Math.floor(this.log.now()),
      reason,
    };
    const refusal = whyRefuse(release, mode, request);
    if (refusal) throw new ConflictException(refusal);

    await fromLog((signal) => this.releases.append([request], (m) => this.log.append(m), signal));
    const settlement = await this.settle(request, extent!.end, wait * 1000);
    return { request, ...settlement, live: liveOf(this.releases.of(policy)) };
  }

  @Post('exclusions')
  @AllowOwnPolicy('admin')
  @HttpCode(200)
  exclude(@Param('name') name: string, @Body() body?: string): Promise<Exclusion> {
    const policy = anyPolicyNamed(this.config, this.policies, name).name;
    const { since, until, reason, dry_run } = parseRequest(exclusionRequest, body);
    const period = { policy, arrived_from: since, arrived_until: until, reason };
    return this.exclusions.exclude({ type: 'period_excluded', ...period }, dry_run);
  }

  /** The request is durable by now, so a failure here must not invite the caller to send it again. */
  private async settle(
    request: OperatorRequested,
    offset: number,
    waitMs: number,
  ): Promise<Pick<Operation, 'outcome' | 'answer'>> {
    const pending = { outcome: 'pending', answer: null } as const;
    if (request.checkpoint === null) return { outcome: 'done', answer: null };
    const deadline = performance.now() + waitMs;
    const events: ReleaseEvent[] = [];
    const since = new Follower(this.log, 'checkpoints', 0, offset, (event) => {
      if (event.type !== 'tombstone' && event.policy === request.policy) events.push(event);
    });
    try {
      while (isPending(this.releases.of(request.policy), request)) {
        if (performance.now() >= deadline) return pending;
        await fromLog((signal) => this.releases.catchUp({ waitMs: POLL_MS, signal }));
      }
      await fromLog(() => since.catchUp());
    } catch {
      return pending;
    }
    return settlementOf(request, events);
  }
}

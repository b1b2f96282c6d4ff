import { Controller, Get, Inject, Param } from '@nestjs/common';
import { Closure } from '../../libs/batches/closure.js';
import type { Config } from '../../libs/config/config.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { liveOf } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { describeScopes, type ScopeAdapters } from '../../libs/scopes/overview.js';
import { Policies } from '../../libs/scopes/policies.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Allow } from '../runtime/allow.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { fromLog } from './outages.js';
import { policyNamed } from './policies.js';
import { RoutingService } from './routing.service.js';

/** Each scope that has a policy of its own: what it is served, and what that has gained. */
@Controller('v1/policies/:name/scope-adapters')
export class ScopeAdaptersController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly releases: Releases,
    private readonly policies: Policies,
    private readonly routing: RoutingService,
  ) {}

  @Get()
  @Allow('read')
  async get(@Param('name') name: string): Promise<ScopeAdapters> {
    const { log, routing } = this;
    const enabled = policyNamed(this.config, name).scope_adapters !== undefined;
    await fromLog(() => this.releases.catchUp());
    const head = { policy: name, enabled, shared: liveOf(routing.releaseOf(name)) };
    const policies = this.policies.scopesOf(name);
    if (policies.length === 0) return { ...head, scopes: [] };

    const closure = new Closure(log);
    await fromLog(() => closure.catchUp());
    await awaitConsumers(() => offsetsOf(log, WAREHOUSE));
    const founded = policies.map((policy) => ({
      policy,
      release: routing.releaseOf(policy.name),
      until: closure.lastRead(policy.name),
    }));
    const client = await this.warehouse.client();
    return { ...head, scopes: await describeScopes(client, name, founded, log.now()) };
  }
}

import { Controller, Get, Inject, Param, Query } from '@nestjs/common';
import { report, reportRequest, type Report } from '../../libs/canary/report.js';
import type { Config } from '../../libs/config/config.js';
import { parseRequest } from '../../libs/history/requests.js';
import type { Log } from '../../libs/log/log.js';
import { Releases } from '../../libs/release/releases.js';
import { Policies } from '../../libs/scopes/policies.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { AllowOwnPolicy } from '../runtime/allow.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { fromLog } from './outages.js';
import { anyPolicyNamed } from './policies.js';

/** The canary's table, and the total gain over the holdback. */
@Controller('v1/policies/:name/report')
export class ReportController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly releases: Releases,
    private readonly policies: Policies,
  ) {}

  @Get()
  @AllowOwnPolicy('read')
  async get(@Param('name') name: string, @Query() query: unknown): Promise<Report> {
    const policy = anyPolicyNamed(this.config, this.policies, name);
    const request = parseRequest(reportRequest, query);
    await fromLog(() => this.releases.catchUp());
    const { log, warehouse } = this;
    return report(this.releases.of(name), policy, { log, warehouse }, request);
  }
}

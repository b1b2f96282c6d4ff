import { Controller, Get, Inject, Query } from '@nestjs/common';
import { scopeWithin } from '../../libs/access/scope.js';
import type { Config, Policy } from '../../libs/config/config.js';
import { parseRequest } from '../../libs/history/requests.js';
import { pairsRequest, pairsToJudge, type Pair } from '../../libs/taste/pairs.js';
import { reportTaste, tasteRequest, type TasteReport } from '../../libs/taste/report.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { AllowScoped } from '../runtime/allow.js';
import { KeyScope } from '../runtime/guard.js';
import { CONFIG } from '../runtime/tokens.js';
import { policyNamed } from './policies.js';

/** What each scope's reward model has learned, and what it would ask. */
@Controller('v1/taste')
export class TasteController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly warehouse: Warehouse,
  ) {}

  @Get()
  @AllowScoped('read')
  async report(
    @Query() query: unknown,
    @KeyScope() own?: string,
  ): Promise<{ policies: TasteReport[] }> {
    const { policy, scope: asked } = parseRequest(tasteRequest, query);
    const scope = scopeWithin(own, asked);
    const policies = this.learning(policy);
    if (policies.length === 0) return { policies: [] };
    return { policies: await reportTaste(await this.warehouse.client(), policies, scope) };
  }

  @Get('pairs')
  @AllowScoped('read')
  async pairs(@Query() query: unknown, @KeyScope() own?: string): Promise<{ pairs: Pair[] }> {
    const asked = parseRequest(pairsRequest, query);
    const request = { ...asked, scope: scopeWithin(own, asked.scope) };
    const names = this.learning(request.policy).map(({ name }) => name);
    if (names.length === 0) return { pairs: [] };
    return { pairs: await pairsToJudge(await this.warehouse.client(), names, request) };
  }

  private learning(name: string | undefined): Policy[] {
    const { config } = this;
    const policies = name === undefined ? config.policies.values() : [policyNamed(config, name)];
    return [...policies].filter(({ taste }) => taste);
  }
}

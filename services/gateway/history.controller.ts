import {
  Body,
  ConflictException,
  Controller,
  Get,
  HttpCode,
  Inject,
  NotFoundException,
  Post,
  Query,
  Res,
} from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { audit, type Audit } from '../../libs/audit/audit.js';
import { gather } from '../../libs/audit/evidence.js';
import type { Rescored } from '../../libs/history/comparison.js';
import { explain, NoSuchEpisode, type Explanation } from '../../libs/history/explain.js';
import {
  ALL_TIME,
  recall,
  recallNewest,
  type Recalled,
  type Span,
} from '../../libs/history/recall.js';
import {
  auditRequest,
  definitionsOf,
  explainRequest,
  parseRequest,
  rescoreRequest,
  type RescoreRequest,
} from '../../libs/history/requests.js';
import { rescore } from '../../libs/history/rescore.js';
import { appendRevisions, awaitRevisions } from '../../libs/history/revisions.js';
import type { Log } from '../../libs/log/log.js';
import type { PolicyDefined } from '../../libs/records/types.js';
import { Releases } from '../../libs/release/releases.js';
import { configuredOf } from '../../libs/scopes/names.js';
import { Policies } from '../../libs/scopes/policies.js';
import { relabel } from '../../libs/taste/relabel.js';
import { paysForTaste } from '../../libs/taste/settings.js';
import { loadModel } from '../../libs/taste/stored.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Allow, AllowScoped } from '../runtime/allow.js';
import { KeyScope, requireRole } from '../runtime/guard.js';
import { LOG } from '../runtime/tokens.js';

/** Questions about rewards that were given, answered from the warehouse. */
@Controller('v1')
export class HistoryController {
  private isApplying = false;

  constructor(
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly releases: Releases,
    private readonly policies: Policies,
  ) {}

  @Get('explain')
  @AllowScoped('read')
  async explain(@Query() query: unknown, @KeyScope() scope?: string): Promise<Explanation> {
    const wanted = { ...parseRequest(explainRequest, query), scope };
    const client = await this.warehouse.client();
    try {
      return await explain(client, wanted, (name) => this.policies.get(name));
    } catch (error) {
      throw error instanceof NoSuchEpisode ? new NotFoundException(error.message) : error;
    }
  }

  @Post('audit')
  @Allow('read')
  @HttpCode(200)
  async audit(@Body() body: unknown): Promise<{ policies: Audit[] }> {
    const request = parseRequest(auditRequest, body);
    const policies: Audit[] = [];
    for (const definition of definitionsOf(request, this.policies.all())) {
      const { policy } = definition;
      const { history } = await this.recall(definition, { policy, ...ALL_TIME }, request.episodes);
      policies.push(audit(policy, definition, await gather(history, definition)));
    }
    return { policies };
  }

  @Post('rescore')
  @Allow('read')
  @HttpCode(200)
  async rescore(
    @Body() body: unknown,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<{ policies: Rescored[] }> {
    const request = parseRequest(rescoreRequest, body);
    const left = new AbortController();
    reply.raw.once('close', () => left.abort());
    if (!request.apply) return this.rescoreEach(request, left.signal);

    requireRole(reply.request, 'admin');
    if (this.isApplying) throw new ConflictException('another rescore is being applied');
    this.isApplying = true;
    try {
      await awaitRevisions(this.log, left.signal);
      const result = await this.rescoreEach(request, left.signal);
      await awaitRevisions(this.log, left.signal);
      return result;
    } finally {
      this.isApplying = false;
    }
  }

  private async rescoreEach(
    request: RescoreRequest,
    signal: AbortSignal,
  ): Promise<{ policies: Rescored[] }> {
    const { since, until, episodes, limit, apply } = request;
    const policies: Rescored[] = [];
    for (const definition of definitionsOf(request, this.policies.all())) {
      const { policy } = definition;
      const { history, tasteVersion } = await this.recall(
        definition,
        { policy, since, until },
        episodes,
      );
      policies.push(
        await rescore(history, {
          ...{ definition, limit, signal, tasteVersion },
          sealedUntil: () => this.releases.of(policy).sealedUntil,
          ...(apply && { apply: (page) => appendRevisions(this.log, definition, page) }),
        }),
      );
    }
    return { policies };
  }

  /** Where the definition pays for taste, with the scores of the newest reward model. */
  private async recall(
    definition: PolicyDefined,
    span: Span,
    newest?: number,
  ): Promise<{ history: AsyncIterable<Recalled[]>; tasteVersion?: string }> {
    const client = await this.warehouse.client();
    const history =
      newest === undefined ? recall(client, span) : recallNewest(client, span, newest);
    const model = paysForTaste(definition) && (await loadModel(client, configuredOf(span.policy)));
    if (!model) return { history };
    return { history: relabel(history, client, model), tasteVersion: model.version };
  }
}

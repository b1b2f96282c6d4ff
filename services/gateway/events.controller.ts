import { Body, Controller, Inject, Post, Res } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply } from 'fastify';
import { checkEvent, eventWithin } from '../../libs/access/scope.js';
import type { Config } from '../../libs/config/config.js';
import { parseBody, type Receipt } from '../../libs/events/body.js';
import { LIMITS } from '../../libs/limits/limits.js';
import { AllowScoped } from '../runtime/allow.js';
import { keyOf } from '../runtime/guard.js';
import type { OwnProtocol } from '../runtime/http.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG } from '../runtime/tokens.js';
import { IntakeService } from './intake.service.js';

@Controller('v1/events')
export class EventsController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly intake: IntakeService,
    private readonly metrics: Metrics,
  ) {}

  @Post()
  @AllowScoped('emit')
  @RouteConfig({ undecodedBody: true, bodyBytes: LIMITS.eventsBodyBytes } satisfies OwnProtocol)
  async post(@Body() body: Buffer | undefined, @Res() reply: FastifyReply): Promise<void> {
    const scope = keyOf(reply.request)?.scope;
    const { events, rejected } = parseBody(body ?? Buffer.alloc(0), (event) =>
      checkEvent(event, scope, this.config.policies),
    );
    this.metrics.events.inc({ outcome: 'rejected' }, rejected.length);
    if (events.length > 0) await this.intake.append(events.map((one) => eventWithin(scope, one)));
    for (const rejection of rejected) rejection.error = this.intake.screen.redact(rejection.error);
    const receipt: Receipt = { accepted: events.length, rejected };
    await reply.status(events.length > 0 ? 202 : 400).send(receipt);
  }
}

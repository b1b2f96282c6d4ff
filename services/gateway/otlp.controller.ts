import { Body, Controller, Inject, Post, Res } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply } from 'fastify';
import { checkEvent, eventWithin } from '../../libs/access/scope.js';
import type { Config } from '../../libs/config/config.js';
import { readOtlp, TraceMemory } from '../../libs/otlp/otlp.js';
import type { Signal } from '../../libs/otlp/records.js';
import {
  contentTypeOf,
  decodeRequest,
  encodeResponse,
  encodeStatus,
} from '../../libs/otlp/wire.js';
import { AllowScoped } from '../runtime/allow.js';
import { keyOf } from '../runtime/guard.js';
import type { OwnProtocol } from '../runtime/http.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG } from '../runtime/tokens.js';
import { IntakeService } from './intake.service.js';

const typeFor = ({ request }: FastifyReply) => contentTypeOf(request.headers['content-type']);

const OTLP: OwnProtocol = {
  undecodedBody: true,
  sendError(reply, message) {
    void reply.type(typeFor(reply)).send(encodeStatus(typeFor(reply), message));
  },
};

@Controller('v1')
export class OtlpController {
  /** By the scope of the key, so that no trace of one leads a record to another's episode. */
  private readonly memories = new Map<string | undefined, TraceMemory>();

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly intake: IntakeService,
    private readonly metrics: Metrics,
  ) {}

  @Post('traces')
  @AllowScoped('emit')
  @RouteConfig(OTLP)
  traces(@Body() body: Buffer | undefined, @Res() reply: FastifyReply): Promise<void> {
    return this.receive('traces', body, reply);
  }

  @Post('logs')
  @AllowScoped('emit')
  @RouteConfig(OTLP)
  logs(@Body() body: Buffer | undefined, @Res() reply: FastifyReply): Promise<void> {
    return this.receive('logs', body, reply);
  }

  /** A sender with one endpoint for everything would log an error for each export of its metrics. */
  @Post('metrics')
  @AllowScoped('emit')
  @RouteConfig(OTLP)
  async discard(@Res() reply: FastifyReply): Promise<void> {
    const type = typeFor(reply);
    await reply
      .status(200)
      .type(type)
      .send(encodeResponse('logs', type, []));
  }

  private async receive(signal: Signal, body: Buffer = Buffer.alloc(0), reply: FastifyReply) {
    const type = typeFor(reply);
    const scope = keyOf(reply.request)?.scope;
    if (!this.memories.has(scope)) this.memories.set(scope, new TraceMemory());
    const { events, used, ignored, rejected } = readOtlp(decodeRequest(signal, type, body), {
      memory: this.memories.get(scope),
      check: (event) => checkEvent(event, scope, this.config.policies),
    });
    if (events.length > 0) await this.intake.append(events.map((one) => eventWithin(scope, one)));
    const counts = { used, rejected: rejected.length, ...ignored };
    for (const [outcome, count] of Object.entries(counts))
      this.metrics.otlp.inc({ outcome }, count);
    const causes = rejected.map((cause) => this.intake.screen.redact(cause));
    await reply
      .status(200)
      .type(type)
      .send(encodeResponse(signal, type, causes));
  }
}

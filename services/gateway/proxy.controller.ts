import {
  Controller,
  Get,
  Inject,
  NotFoundException,
  Param,
  Post,
  Res,
  ServiceUnavailableException,
  type OnModuleDestroy,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { callWithin } from '../../libs/access/calls.js';
import type { Config, Policy } from '../../libs/config/config.js';
import { describeError } from '../../libs/errors/errors.js';
import { hintFor, quote } from '../../libs/errors/spelling.js';
import { heapRoom } from '../../libs/memory/headroom.js';
import { Prompter } from '../../libs/proxy/prompting.js';
import { ModelProxy } from '../../libs/proxy/proxy.js';
import { parseRequest } from '../../libs/proxy/request.js';
import { labelOf } from '../../libs/scopes/names.js';
import { Policies } from '../../libs/scopes/policies.js';
import { Fleet } from '../../libs/serving/fleet.js';
import type { Api } from '../../libs/serving/wire.js';
import { AllowScoped } from '../runtime/allow.js';
import { keyOf } from '../runtime/guard.js';
import type { OwnProtocol } from '../runtime/http.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOGGER } from '../runtime/tokens.js';
import { IntakeService } from './intake.service.js';
import { RoutingService } from './routing.service.js';
import { ShelfService } from './shelf.service.js';

/** A prompt is held for as long as its answer takes: on the heap, as its text and once parsed. */
const LONG_HELD: OwnProtocol = { heldBytes: Math.min(2 ** 30, heapRoom().usable / 3) };

/** The OpenAI-compatible proxy. `model` names a policy, and each answer becomes an inference. */
@Controller('v1')
export class ProxyController implements OnModuleDestroy {
  private readonly proxy: ModelProxy | null;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(Fleet) fleet: Fleet | null,
    private readonly policies: Policies,
    { router }: RoutingService,
    private readonly intake: IntakeService,
    { fallbacks }: Metrics,
    { shelf }: ShelfService,
  ) {
    // One process at a time can open the embedded log.
    const alone = !config.log.kafka;
    const record = intake.record.bind(intake);
    for (const policy of config.policies.keys()) fallbacks.inc({ policy }, 0);
    const onFallback = (policy: string): void => fallbacks.inc({ policy: labelOf(policy) });
    const prompter = new Prompter(shelf);
    this.proxy = fleet && new ModelProxy({ fleet, alone, router, prompter, record, onFallback });
  }

  async onModuleDestroy(): Promise<void> {
    await this.proxy?.stop();
  }

  @Get('models')
  @AllowScoped('emit', 'read', 'train')
  models(): object {
    return { object: 'list', data: this.proxy ? [...this.config.policies.keys()].map(cardOf) : [] };
  }

  @Get('models/:name')
  @AllowScoped('emit', 'read', 'train')
  model(@Param('name') name: string): object {
    return cardOf(this.policyNamed(name).name);
  }

  @Post('completions')
  @AllowScoped('emit')
  @RouteConfig(LONG_HELD)
  complete(@Res() reply: FastifyReply): Promise<void> {
    return this.forward('completions', reply);
  }

  @Post('chat/completions')
  @AllowScoped('emit')
  @RouteConfig(LONG_HELD)
  chat(@Res() reply: FastifyReply): Promise<void> {
    return this.forward('chat/completions', reply);
  }

  private async forward(api: Api, reply: FastifyReply): Promise<void> {
    if (!this.proxy) {
      throw new ServiceUnavailableException('no model is served; pass --model, or set model.url');
    }
    const { body, headers } = reply.request;
    const asked = parseRequest(api, typeof body === 'string' ? body : '', headers);
    const request = callWithin(keyOf(reply.request)?.scope, asked);
    const policy = this.policies.serving(this.policyNamed(request.policy), request.caller.scope);
    // So that a call which will not be trained on explores nothing.
    request.caller.private ||= !this.intake.screen.consent.allows(
      policy.name,
      request.caller.scope,
    );
    try {
      await this.proxy.forward(request, policy, reply.raw);
    } catch (error) {
      if (!reply.raw.headersSent) throw error;
      this.logger.error(`an answer was not recorded: ${describeError(error)}`);
    }
  }

  private policyNamed(name: string): Policy {
    const { policies } = this.config;
    const policy = policies.get(name);
    if (policy) return policy;
    const hint = hintFor(name, [...policies.keys()]);
    throw new NotFoundException(`model: ${quote(name)} is not a policy; ${hint}`);
  }
}

function cardOf(id: string): object {
  return { id, object: 'model', created: 0, owned_by: 'onpolicy' };
}

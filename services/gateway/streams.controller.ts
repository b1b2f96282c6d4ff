import {
  Controller,
  Get,
  GoneException,
  Inject,
  Res,
  ServiceUnavailableException,
} from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { seesPolicy } from '../../libs/access/scope.js';
import { describeError } from '../../libs/errors/errors.js';
import { withoutForgottenExamples } from '../../libs/forgetting/examples.js';
import { tombstonesOf } from '../../libs/forgetting/tombstones.js';
import type { Log } from '../../libs/log/log.js';
import { Policies } from '../../libs/scopes/policies.js';
import { CursorExpired, formatCursor, type Stream } from '../../libs/streams/cursor.js';
import { Outage } from '../../libs/streams/outage.js';
import { readPage, type Page } from '../../libs/streams/page.js';
import { parseQuery, type StreamQuery } from '../../libs/streams/query.js';
import { withTokens } from '../../libs/streams/tokens.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { AllowScoped } from '../runtime/allow.js';
import { keyOf } from '../runtime/guard.js';
import { LOG } from '../runtime/tokens.js';
import { fromLog } from './outages.js';

/** The rewards and checkpoints topics, page by page, for trainers that do not speak Kafka. */
@Controller('v1')
export class StreamsController {
  constructor(
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly policies: Policies,
  ) {}

  @Get('rewards')
  @AllowScoped('read', 'train')
  rewards(@Res() reply: FastifyReply): Promise<void> {
    return this.answer('rewards', reply, async (query, signal) => {
      const tombstones = tombstonesOf(this.log);
      await fromLog(() => tombstones.catchUp());
      const page = await readPage(this.log, 'rewards', query, signal, ({ conversation_id }) =>
        tombstones.hasConversation(conversation_id),
      );
      return query.include === 'tokens' ? withTokens(page, this.log, this.warehouse) : page;
    });
  }

  @Get('checkpoints')
  @AllowScoped('emit', 'read', 'train')
  checkpoints(@Res() reply: FastifyReply): Promise<void> {
    return this.answer('checkpoints', reply, async (query, signal) => {
      const page = await readPage(this.log, 'checkpoints', query, signal);
      const tombstones = tombstonesOf(this.log);
      for (const item of page.items)
        item.record = withoutForgottenExamples(item.record, tombstones);
      return page;
    });
  }

  private async answer(
    stream: Stream,
    reply: FastifyReply,
    read: (query: StreamQuery, signal: AbortSignal) => Promise<Page<object>>,
  ): Promise<void> {
    const scope = keyOf(reply.request)?.scope;
    const policies = [...this.policies.all().keys()].filter((name) => seesPolicy(scope, name));
    const query = { ...parseQuery(stream, reply.request.query as object, policies), scope };
    // A wait ends with its connection, whether the caller left or the gateway is stopping.
    const gone = new AbortController();
    reply.raw.once('close', () => gone.abort());
    const { items, cursor, more } = await read(query, gone.signal).catch((error: unknown) => {
      if (error instanceof CursorExpired) throw new GoneException(error.message);
      if (error instanceof Outage) throw new ServiceUnavailableException(describeError(error));
      throw error;
    });
    const records = items.map(({ record }) => record);
    await reply
      .header('cache-control', 'no-store')
      .send({ records, cursor: formatCursor(cursor), more });
  }
}

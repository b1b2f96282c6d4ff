import { Readable } from 'node:stream';
import {
  Body,
  Controller,
  ForbiddenException,
  Get,
  Header,
  Inject,
  Post,
  Res,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Config } from '../../libs/config/config.js';
import { LEDGER, STRAYS } from '../../libs/console/queries.js';
import { RECENT_EXCLUSIONS } from '../../libs/doctor/trainable-share.js';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { malformed, QueryError } from '../../libs/sql/errors.js';
import { ReadOnlySql } from '../../libs/sql/read-only.js';
import { sum } from '../../libs/stats/sum.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Allow, Open } from '../runtime/allow.js';
import type { OwnProtocol } from '../runtime/http.js';
import { CONFIG } from '../runtime/tokens.js';

/** Read-only SQL in the manner of ClickHouse's HTTP interface, whose errors are plain text. */
@Controller('sql')
export class SqlController {
  private readonly sql: ReadOnlySql;

  constructor(warehouse: Warehouse, @Inject(CONFIG) config: Config) {
    this.sql = new ReadOnlySql(warehouse, config.sql, [LEDGER, STRAYS, RECENT_EXCLUSIONS]);
  }

  @Get('ping')
  @Open()
  @Header('content-type', 'text/plain; charset=utf-8')
  ping(): string {
    return 'Ok.\n';
  }

  @Get()
  @Allow('read')
  get(@Res() reply: FastifyReply): Promise<void> {
    // A link or an image has no Origin for the gateway to check.
    const { origin, 'sec-fetch-site': site } = reply.request.headers;
    if (origin === undefined && (site === 'cross-site' || site === 'same-site')) {
      throw new ForbiddenException("another site's link or image cannot run a query");
    }
    return this.post(undefined, reply);
  }

  @Post()
  @Allow('read')
  @RouteConfig({ plainText: true } satisfies OwnProtocol)
  async post(@Body() body: string | undefined, @Res() reply: FastifyReply): Promise<void> {
    // Whatever the format, no browser may take users' text for a page.
    void reply.type('text/plain; charset=utf-8').header('x-content-type-options', 'nosniff');
    const gone = new AbortController();
    reply.raw.once('close', () => gone.abort());
    try {
      const { sql, options } = await readRequest(reply.request, body);
      const { format, chunks } = await this.sql.run(sql, options, gone.signal);
      await reply
        .status(200)
        .header('x-clickhouse-format', format)
        .header('content-length', sum(chunks.map(({ length }) => length)))
        .send(Readable.from(chunks));
    } catch (error) {
      if (error instanceof QueryError) void reply.header('x-clickhouse-exception-code', error.code);
      await reply.status(error instanceof InputError ? 400 : 503).send(`${describeError(error)}\n`);
    }
  }
}

/** Clients send a form when the parameters are too long for a URL. */
async function readRequest({ url, headers }: FastifyRequest, body = '') {
  const options = new Map(new URL(url, 'http://localhost').searchParams);
  const type = headers['content-type'] ?? '';
  const isForm = /^multipart\/form-data/i.test(type);
  if (isForm) {
    const form = await new Response(body, { headers: { 'content-type': type } })
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- for buffering, which is done
      .formData()
      .catch(() => Promise.reject(malformed('the body is not the form that its type says')));
    for (const [name, value] of form) {
      if (typeof value !== 'string') throw malformed('external data is not taken');
      options.set(name, value);
    }
  }
  return { sql: [options.get('query'), isForm ? '' : body].join('\n').trim(), options };
}

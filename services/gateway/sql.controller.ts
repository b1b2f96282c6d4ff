import { Body, Controller, Get, Post, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { runReadOnly } from '../../libs/warehouse/read-only.js';

interface SqlParameters {
  query?: string;
  default_format?: string;
}

/** Read-only SQL in the manner of ClickHouse's HTTP interface, whose errors are plain text. */
@Controller('sql')
export class SqlController {
  constructor(private readonly warehouse: Warehouse) {}

  @Get()
  get(@Query() parameters: SqlParameters, @Res() reply: FastifyReply): Promise<void> {
    return this.post(parameters, undefined, reply);
  }

  @Post()
  async post(
    @Query() { query, default_format }: SqlParameters,
    @Body() body: string | undefined,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    void reply.type('text/plain; charset=utf-8').header('x-content-type-options', 'nosniff');
    try {
      const sql = [query, body].join('\n').trim();
      const result = await runReadOnly(await this.warehouse.client(), sql, default_format);
      await reply.status(200).send(result);
    } catch (error) {
      await reply.status(error instanceof InputError ? 400 : 503).send(`${describeError(error)}\n`);
    }
  }
}

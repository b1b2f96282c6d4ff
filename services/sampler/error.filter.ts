import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { PastLimit } from '../../libs/limits/limits.js';
import { endEvents } from './events.js';

const TYPES: Readonly<Record<number, string>> = {
  401: 'AuthenticationError',
  403: 'PermissionDeniedError',
  404: 'NotFoundError',
  429: 'RateLimitError',
  500: 'InternalServerError',
  503: 'ServiceUnavailableError',
};

/** Answers every failure in OpenAI's form: as the last event, if a stream has begun. */
@Catch()
export class OpenAiErrorFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const body = errorBody(error);
    const { code, message } = body.error;
    // A request that its client gave up fails by design.
    if (code === 500 && !reply.raw.destroyed)
      this.logger.error({ cause: message }, 'request failed');
    if (reply.raw.headersSent) {
      endEvents(reply, body);
      return;
    }
    if (code === 429 || code === 503) void reply.header('retry-after', '1');
    void reply.status(code).send(body);
  }
}

function errorBody(error: unknown) {
  const code = statusOf(error);
  const type = TYPES[code] ?? 'BadRequestError';
  return { error: { message: describeError(error), type, param: null, code } };
}

function statusOf(error: unknown): number {
  if (error instanceof PastLimit) return 413;
  if (error instanceof InputError) return 400;
  return error instanceof HttpException ? error.getStatus() : 500;
}

import type { Readable } from 'node:stream';
import {
  Catch,
  HttpException,
  type ArgumentsHost,
  type DynamicModule,
  type ExceptionFilter,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { OutOfScope } from '../../libs/access/scope.js';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { Overloaded, PastLimit } from '../../libs/limits/limits.js';
import { BodyBudget, readBody, type BodyForm, type Share } from './bodies.js';
import { guard, type Access } from './guard.js';
import { whenOver } from './replies.js';

/** Fastify chooses a parser by content type alone, so a streamed route's requests are given this. */
const UNREAD = 'application/x-unread';

/** Given to `@RouteConfig` by a route whose protocol has bodies of its own. */
export interface OwnProtocol extends BodyForm {
  /** The controller reads `request.raw` itself, and bounds it. */
  streamedBody?: boolean;
  /** How much of its requests' bodies it may hold until they are answered. */
  heldBytes?: number;
  sendError?(reply: FastifyReply, message: string): void;
}

const HELD_BYTES = 128 * 2 ** 20;

const protocolOf = (request: FastifyRequest) => request.routeOptions.config as OwnProtocol;

/** A failure is answered in OpenAI's form, so that its clients show the message. */
@Catch()
class ErrorFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const status = statusOf(error);
    const message = describeError(error);
    if (status === 500) this.logger.error({ url: reply.request.routeOptions.url }, message);
    if (status === 429 || status === 503) void reply.header('retry-after', '1');
    const protocol = protocolOf(reply.request);
    const type = status < 500 ? 'invalid_request_error' : 'server_error';
    if (protocol.sendError) protocol.sendError(reply.status(status), message);
    else void reply.status(status).send({ error: { message, type } });
  }
}

function statusOf(error: unknown): number {
  if (error instanceof HttpException) return error.getStatus();
  if (error instanceof Overloaded) return 429;
  if (error instanceof PastLimit) return 413;
  if (error instanceof OutOfScope) return 403;
  if (error instanceof InputError) return 400;
  return (error as { statusCode?: number } | null)?.statusCode ?? 500;
}

function checkEncoding({ headers }: FastifyRequest): HttpException | undefined {
  const encoding = headers['content-encoding'] ?? '';
  return /^(identity|(x-)?gzip)?$/i.test(encoding)
    ? undefined
    : new HttpException(`the body must be plain or gzip, but it is ${encoding}`, 415);
}

/** Each controller gets its body as text, whatever the content type says. */
export async function createHttpApp(
  root: DynamicModule,
  host: string,
  logger: Logger,
  access?: Access,
): Promise<NestFastifyApplication> {
  const adapter = new FastifyAdapter({ forceCloseConnections: true });
  const fastify = adapter.getInstance();
  guard(fastify, host, access);
  fastify.removeAllContentTypeParsers();
  const budgets = new Map<string | undefined, BodyBudget>();
  const shares = new WeakMap<FastifyRequest, Share>();
  fastify.addContentTypeParser('*', (request: FastifyRequest, stream: Readable) =>
    readBody(stream, request.headers, shares.get(request)!, protocolOf(request)),
  );
  fastify.addContentTypeParser(UNREAD, (_request, _body, done) => done(null));
  fastify.addHook('onRequest', (request, reply, done) => {
    const { url, config } = request.routeOptions;
    const { streamedBody, heldBytes = HELD_BYTES } = config as OwnProtocol;
    if (streamedBody) request.headers = { 'content-type': UNREAD };
    if (!budgets.has(url)) budgets.set(url, new BodyBudget(heldBytes));
    const share = budgets.get(url)!.share();
    shares.set(request, share);
    whenOver(reply, () => share.end());
    done(checkEncoding(request));
  });
  const app = await NestFactory.create<NestFastifyApplication>(root, adapter, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
  });
  return app.useGlobalFilters(new ErrorFilter(logger));
}

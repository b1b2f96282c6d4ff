import { createParamDecorator, ForbiddenException, UnauthorizedException } from '@nestjs/common';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { credentialsOf, takesPassword } from '../../libs/access/credentials.js';
import { Keyring } from '../../libs/access/keyring.js';
import { KEY_PREFIX, type StoredKey } from '../../libs/access/keys.js';
import { isLoopback, whyForeign } from '../../libs/access/origin.js';
import { ADMIN_ONLY, ROLES, whyForbidden, type Role, type Rule } from '../../libs/access/rule.js';
import { whenOver } from './replies.js';

export interface Access {
  /** Whether a request with no key is refused. */
  required: boolean;
  keyring: Keyring;
}

/** How long a request that is under way may outlast its key. */
const REVOCATION_MS = 500;

/** Any key may learn that there is no such route. */
const NO_ROUTE: Rule = { roles: ROLES, scoped: 'confines' };

const keys = new WeakMap<FastifyRequest, StoredKey>();

/** The caller's key. Undefined on an open route, and where none was needed and none was given. */
export const keyOf = (request: FastifyRequest): StoredKey | undefined => keys.get(request);

/** A handler's parameter: the scope of the caller's key, if it has one. */
export const KeyScope = createParamDecorator(
  (_, context) => keyOf(context.switchToHttp().getRequest())?.scope,
);

/** For a request that asks more than its route's rule does. */
export function requireRole(request: FastifyRequest, role: Role): void {
  const key = keyOf(request);
  const refusal = key && whyForbidden(key, { roles: [role] });
  if (refusal) throw new ForbiddenException(refusal);
}

/** Checks each request to a listener on `host` against its route's rule, before its body is read. */
export function guard(
  fastify: FastifyInstance,
  host: string,
  access: Access = { required: !isLoopback(host), keyring: new Keyring() },
): void {
  // With keys, loopback may lie behind a reverse proxy, which passes on its own name.
  const isLocal = isLoopback(host) && !access.required;
  const underWay = new Map<FastifyReply, StoredKey>();
  const watch = setInterval(() => endRevoked(underWay, access.keyring), REVOCATION_MS).unref();
  fastify.addHook('onClose', () => clearInterval(watch));
  fastify.addHook('onRequest', (request, reply, done) => {
    const foreign = whyForeign(request, isLocal);
    const outcome = foreign ? new ForbiddenException(foreign) : admit(request, access);
    if (outcome instanceof UnauthorizedException) void reply.header('www-authenticate', 'Bearer');
    if (outcome instanceof Error) {
      done(outcome);
      return;
    }
    if (outcome) {
      keys.set(request, outcome);
      underWay.set(reply, outcome);
      whenOver(reply, () => underWay.delete(reply));
    }
    done();
  });
}

function admit(request: FastifyRequest, access: Access): StoredKey | Error | undefined {
  const { url = '', config } = request.routeOptions;
  const rule = request.is404 ? NO_ROUTE : ((config as { access?: Rule }).access ?? ADMIN_ONLY);
  if (rule.open) return undefined;
  const offered = credentialsOf(request.headers, url);
  // OpenAI's clients send a dummy. But a revoked key must not pass for one, and so lose its limits.
  const isOurs = offered.some((one) => one.startsWith(KEY_PREFIX));
  const key = offered.map((one) => access.keyring.find(one)).find(Boolean);
  if (key) {
    const refusal = whyForbidden(key, rule, (request.params as { name?: string }).name);
    return refusal ? new ForbiddenException(refusal) : key;
  }
  if (!access.required && !isOurs) return undefined;
  if (offered.length > 0) return new UnauthorizedException('the key is unknown, or was revoked');
  const how = `as "Authorization: Bearer KEY"${takesPassword(url) ? ' or as the password' : ''}`;
  return new UnauthorizedException(
    `this needs a key with the role ${rule.roles.join(' or ')}, sent ${how}`,
  );
}

function endRevoked(underWay: Map<FastifyReply, StoredKey>, keyring: Keyring): void {
  const hashes = new Set([...underWay.values()].map(({ hash }) => hash));
  const revoked = new Set([...hashes].filter((hash) => !keyring.withHash(hash)));
  for (const [reply, { hash }] of underWay) {
    if (revoked.has(hash)) reply.request.raw.socket.destroy();
  }
}

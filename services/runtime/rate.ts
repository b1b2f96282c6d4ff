import type { FastifyInstance } from 'fastify';
import type { Rule } from '../../libs/access/rule.js';
import { RateLimit } from '../../libs/limits/rate.js';
import type { LimitSettings } from '../../libs/limits/settings.js';
import { keyOf } from './guard.js';

/** It follows the guard, which finds the key. Open routes, such as the probes, are never refused. */
export function limitRate(fastify: FastifyInstance, { requests_per_second }: LimitSettings): void {
  const limit = new RateLimit(requests_per_second);
  fastify.addHook('onRequest', (request, _reply, done) => {
    const { access } = request.routeOptions.config as { access?: Rule };
    const key = keyOf(request);
    const caller = key ? `the key ${key.name}` : `the address ${request.ip}`;
    done(access?.open ? undefined : limit.refusalOf(caller, performance.now()));
  });
}

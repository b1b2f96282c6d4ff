import type { FastifyInstance } from 'fastify';
import type { Rule } from '../../libs/access/rule.js';
import { RateLimit } from '../../libs/limits/rate.js';
import type { LimitSettings } from '../../libs/limits/settings.js';
import { keyOf } from './guard.js';

/**
 * It follows the guard, which finds the key. Open routes, such as the probes, are never refused.
 * Emitting is counted apart, or a product would lock out the operators who share its address.
 */
export function limitRate(fastify: FastifyInstance, { requests_per_second }: LimitSettings): void {
  const emitting = new RateLimit(requests_per_second);
  const others = new RateLimit(requests_per_second);
  fastify.addHook('onRequest', (request, _reply, done) => {
    const { access } = request.routeOptions.config as { access?: Rule };
    const key = keyOf(request);
    const caller = key ? `the key ${key.name}` : `the address ${request.ip}`;
    const limit = access?.roles.join() === 'emit' ? emitting : others;
    done(access?.open ? undefined : limit.refusalOf(caller, performance.now()));
  });
}

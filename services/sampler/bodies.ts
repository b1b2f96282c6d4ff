import type { FastifyInstance } from 'fastify';
import { isTooDeep, TOO_DEEP } from '../../libs/limits/json.js';
import { LIMITS, PastLimit } from '../../libs/limits/limits.js';
import { tooLarge } from '../runtime/bodies.js';

/** Fastify bounds a body's size, but does not say what the limit is, and takes any depth. */
export function limitBodies(fastify: FastifyInstance): void {
  fastify.addHook('onRequest', ({ headers }, _reply, done) => {
    const limit = LIMITS.samplerBodyBytes;
    done(Number(headers['content-length']) > limit ? tooLarge(limit) : undefined);
  });
  fastify.addHook('preValidation', ({ body }, _reply, done) => {
    done(isTooDeep(body) ? new PastLimit(`the JSON ${TOO_DEEP}`) : undefined);
  });
}

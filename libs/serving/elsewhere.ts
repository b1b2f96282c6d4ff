import { InputError } from '../errors/errors.js';
import { isObject } from '../events/conform.js';
import { BASE } from '../release/release.js';
import { jsonOf } from '../text/json.js';
import { Refusal } from './endpoint.js';
import type { ModelServer } from './model-server.js';
import type { Api, Body } from './wire.js';

const ANSWER_MS = 60_000;
const GREETINGS: [Api, Body][] = [
  ['chat/completions', { messages: [{ role: 'user', content: 'Hello' }] }],
  ['completions', { prompt: 'Hello' }],
];

/**
 * The routes at which a proposed model answers. Throws an `InputError` if its server refuses both,
 * and any other error on an outage.
 */
export async function checkAnswers(
  server: ModelServer,
  policy: string,
  signal: AbortSignal,
): Promise<string[]> {
  const { models } = await server.describe().catch((error: unknown) => {
    throw isFinal(error) ? new InputError(explain(error)) : error;
  });
  const model = server.nameOf(BASE, policy);
  const answering: string[] = [];
  const refusals: string[] = [];
  for (const [api, greeting] of GREETINGS) {
    const path = `/v1/${api}`;
    const limit = AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]);
    try {
      const body = { ...greeting, model, max_tokens: 1 };
      const reply = jsonOf(await server.endpoint.text(path, body, limit));
      if (isObject(reply) && Array.isArray(reply.choices) && reply.choices.length > 0) {
        answering.push(path);
      } else refusals.push(`${path} gave no choices`);
    } catch (error) {
      if (!isFinal(error)) throw error;
      refusals.push(explain(error));
    }
  }
  if (answering.length > 0) return answering;
  const listed = models.length > 0 ? `; it lists ${models.join(', ')}` : '';
  throw new InputError(`it does not answer as ${model}: ${refusals.join('; ')}${listed}`);
}

function isFinal(error: unknown): error is Refusal {
  if (!(error instanceof Refusal)) return false;
  return error.status === 501 || (error.status < 500 && ![408, 429].includes(error.status));
}

function explain({ status, message }: Refusal): string {
  return status === 401 || status === 403 ? `${message} (give its key in model.keys)` : message;
}

import { InputError } from '../errors/errors.js';
import { isObject } from '../events/conform.js';
import { withTimeout } from '../processes/deadline.js';
import { BASE } from '../release/release.js';
import { jsonOf } from '../text/json.js';
import { isInternal, Refusal } from './endpoint.js';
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
): Promise<Api[]> {
  const { models } = await server.describe().catch((error: unknown) => {
    throw isFinal(error) ? new InputError(explain(error)) : error;
  });
  const model = server.nameOf(BASE, policy);
  const greet = async (api: Api, greeting: Body): Promise<unknown> => {
    const body = { ...greeting, model, max_tokens: 1 };
    const { text, headers } = await withTimeout(ANSWER_MS, signal, (limit) =>
      server.endpoint.whole(`/v1/${api}`, body, limit),
    );
    // Were it this pipeline's own, each request would be sent back to it without end.
    if (headers['x-onpolicy-checkpoint']) {
      throw new InputError("it is an onpolicy gateway; give the model server's own address");
    }
    return jsonOf(text);
  };
  const answering: Api[] = [];
  const refusals: string[] = [];
  const breaks: unknown[] = [];
  for (const [api, greeting] of GREETINGS) {
    try {
      const reply = await greet(api, greeting).catch((error: unknown) => {
        if (isInternal(error)) return greet(api, greeting);
        throw error;
      });
      if (isObject(reply) && Array.isArray(reply.choices) && reply.choices.length > 0) {
        answering.push(api);
      } else refusals.push(`/v1/${api} gave no choices`);
    } catch (error) {
      // Some servers give a 500 for a route that the model lacks. It is no outage if the other works.
      if (isInternal(error)) breaks.push(error);
      else if (isFinal(error)) refusals.push(explain(error));
      else throw error;
    }
  }
  if (answering.length > 0) return answering;
  if (breaks.length > 0) throw breaks[0];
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

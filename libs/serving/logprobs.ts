import { InputError } from '../errors/errors.js';
import { sum } from '../stats/sum.js';
import { Refusal } from './endpoint.js';
import type { ModelServer } from './model-server.js';
import type { Reply } from './wire.js';

/** Short enough for any context, and open enough that no model is sure of the next token. */
const PROMPTS = [
  'def',
  'import',
  'const result =',
  'for (let i = 0; i <',
  'if not self.',
  '// Returns the',
  'The first thing to',
  'Thank you for',
];
const TOP = 5;
const ANSWER_MS = 60_000;

/** For each prompt, the logprobs of its likeliest next tokens, by their text. */
export type Reading = Map<string, number>[];

/** Throws an `InputError` if the server does not give them, and any other error on an outage. */
export async function readLogprobs(server: ModelServer, model: string): Promise<Reading> {
  const { neutral } = (await server.describe()).dialect;
  const body = { ...neutral, model, max_tokens: 1, temperature: 1, seed: 0, logprobs: TOP };
  const read = async (prompt: string): Promise<Reading[number]> => {
    const reply = await server.endpoint
      .json<Reply>('/v1/completions', { ...body, prompt }, AbortSignal.timeout(ANSWER_MS))
      .catch((error: unknown) => {
        const isRefused = error instanceof Refusal && [400, 422].includes(error.status);
        throw isRefused ? new InputError(`it refuses the probe: ${error.message}`) : error;
      });
    const listed = Object.entries(reply.choices?.[0]?.logprobs?.top_logprobs?.[0] ?? {});
    if (listed.length === 0 || !listed.every(([, logprob]) => Number.isFinite(logprob))) {
      throw new InputError(`it gives no finite top_logprobs for ${model}`);
    }
    // The token that was drawn is listed too, however unlikely it was.
    return new Map(listed.sort(([, a], [, b]) => b - a).slice(0, TOP));
  };
  return Promise.all(PROMPTS.map(read));
}

/**
 * The mean absolute difference, in nats. A token that one list lacks counts as that list's last,
 * which it cannot exceed: two tokens that swap places at the end then make no jump.
 */
export function distance(one: Reading, other: Reading): number {
  const gaps = one.flatMap((a, at) => {
    const b = other[at]!;
    const of = (top: typeof a, token: string): number =>
      top.get(token) ?? Math.min(...top.values());
    return [...new Set([...a.keys(), ...b.keys()])].map((token) =>
      Math.abs(of(a, token) - of(b, token)),
    );
  });
  return sum(gaps) / gaps.length;
}

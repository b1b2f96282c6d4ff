import type { Dialect } from './dialects/dialect.js';
import { llamaCpp } from './dialects/llama-cpp.js';
import { openai } from './dialects/openai.js';
import { sglang } from './dialects/sglang.js';
import { sampler, vllm } from './dialects/vllm.js';
import { Refusal, type Endpoint } from './endpoint.js';
import type { ModelSettings } from './settings.js';
import type { Body } from './wire.js';

/** By the `owned_by` of their models. */
const DIALECTS = new Map(Object.entries({ onpolicy: sampler, vllm, sglang, llamacpp: llamaCpp }));

/** What a server says of itself. */
export interface Served {
  dialect: Dialect;
  /** Its models, without their adapters. */
  models: string[];
  defaults: Body;
  /**
   * An unknown server may be a router in front of vLLM, so it is asked for tokens as vLLM is, until
   * an answer shows whether it gives them.
   */
  onTrial: boolean;
}

export interface ModelCard {
  id: string;
  owned_by?: string;
  parent?: string | null;
}

/** None, from a server that has no such route. */
export async function listModels(endpoint: Endpoint): Promise<ModelCard[]> {
  try {
    const { data } = await endpoint.json<{ data?: ModelCard[] }>('/v1/models');
    return Array.isArray(data) ? data : [];
  } catch (error) {
    const isAbsent = error instanceof Refusal && [400, 404, 405, 501].includes(error.status);
    if (isAbsent || error instanceof SyntaxError) return [];
    throw error;
  }
}

/** Generates nothing. */
export async function discover(
  endpoint: Endpoint,
  configured: ModelSettings['dialect'],
): Promise<Served> {
  const cards = await listModels(endpoint);
  const known = configured
    ? [...DIALECTS.values(), openai].find(({ name }) => name === configured)
    : DIALECTS.get(cards[0]?.owned_by ?? '');
  const defaults = await known?.readDefaults?.(endpoint).catch((error: unknown) => {
    // A router in front of the server may pass on OpenAI's routes alone.
    if (error instanceof Refusal && error.status < 500) return {};
    throw error;
  });
  return {
    dialect: known ?? { ...vllm, name: 'openai', neutral: {} },
    models: cards.filter(({ parent }) => !parent).map(({ id }) => id),
    defaults: defaults ?? {},
    onTrial: !known,
  };
}

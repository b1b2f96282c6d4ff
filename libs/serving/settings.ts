import { z } from 'zod';
import { duration } from '../config/duration.js';
import { computeSettings } from '../model/graph/compute.js';
import type { Mode } from '../release/settings.js';

export const serverAddress = z
  .url({ protocol: /^https?$/, error: 'must be an address such as http://sampler:4400' })
  .refine(
    (url) => !/^[^/]*\/\/[^/]*@/.test(url),
    'cannot hold a password; use model.api_key, or model.keys for another server',
  );

export const MAX_ADAPTERS = 32;

export const modelSettings = z.strictObject({
  source: z.string().min(1).optional(),
  url: serverAddress.optional(),
  replicas: z
    .preprocess(
      (value) => (typeof value === 'string' ? value.split(',').map((url) => url.trim()) : value),
      z.array(serverAddress).min(1),
    )
    .optional(),
  name: z.string().min(1).optional(),
  api_key: z.string().min(1).optional(),
  keys: z
    .record(z.string(), z.strictObject({ url: serverAddress, api_key: z.string().min(1) }))
    .default({}),
  dialect: z.enum(['sampler', 'vllm', 'sglang', 'llama.cpp', 'openai']).optional(),
  logprobs_mode: z.enum(['processed', 'raw']).optional(),
  ...computeSettings.shape,
  timeout: duration.prefault('10m'),
  unload_after: duration.prefault('10m'),
  max_adapters: z.int().positive().default(MAX_ADAPTERS),
});

export type ModelSettings = z.output<typeof modelSettings>;

/** A key goes to the origin that it was given for, and to no other. */
export function keyFor(address: string, model: ModelSettings): string | undefined {
  const isHere = (url?: string): boolean =>
    !!url && new URL(url).origin === new URL(address).origin;
  const given = Object.values(model.keys).find(({ url }) => isHere(url))?.api_key;
  return given ?? ([model.url, ...(model.replicas ?? [])].some(isHere) ? model.api_key : undefined);
}

/** A policy's settings that the proxy reads. */
export const proxySettings = {
  explore: z
    .strictObject({
      share: z.number().min(0).max(1).default(0),
      temperature: z.number().positive().max(2).default(1),
    })
    .prefault({}),
  derive: z
    .strictObject({ follow_ups: z.boolean().default(true), tool_calls: z.boolean().default(true) })
    .prefault({}),
  whole_prompts: z.boolean().default(false),
};

/** In front of an outside server, a policy only observes until it is told otherwise. */
export function defaultMode({ source, url }: ModelSettings): Mode {
  return source && !url ? 'release' : 'observe';
}

export function findModelConflicts(model: ModelSettings): string[] {
  const ofOutsideServer = ['name', 'api_key', 'dialect', 'replicas'] as const;
  return ofOutsideServer
    .filter((key) => model[key] !== undefined && !model.url)
    .map((key) => `model.${key}: describes an outside server, so it needs model.url`);
}

import { z } from 'zod';
import type { PackedEvent } from '../records/packed-tokens.js';
import type { ModelProposed } from '../records/types.js';
import type { BatchIndex } from '../release/batch-index.js';
import { BASE, positionOf, trialOf, type Release } from '../release/release.js';
import { reason } from '../release/requests.js';
import { configuredOf } from '../scopes/names.js';
import { serverAddress } from './settings.js';

export const proposalRequest = z.strictObject({
  checkpoint: z
    .string()
    .regex(/^[a-z0-9][\w.-]{0,63}$/i, 'a name is up to 64 letters, digits, dots, dashes and _')
    .describe('A new name, by which episodes and events will know the model.'),
  url: serverAddress
    .max(2000)
    .refine((url) => !/[?#]/.test(url), 'cannot hold a query; a key goes in model.keys')
    .describe('Its OpenAI-compatible server. The address is kept on the log.'),
  model: z
    .string()
    .min(1)
    .max(256)
    .optional()
    .describe('Its name on that server. Default: the first that the server lists.'),
  reason,
});

/** Whether the name is one that the pipeline gives, or will give, to a checkpoint of its own. */
export function isReserved(name: string, policies: Iterable<string>): boolean {
  const stem = /^(.*)-\d{4,}$/.exec(name)?.[1]?.toLowerCase();
  // A canary's salt ends in its checkpoint's name, and the holdback's in `holdback`.
  return (
    [BASE, 'holdback'].includes(name.toLowerCase()) ||
    [...policies].some((each) => each.toLowerCase() === stem)
  );
}

/** Whether `earlier` proposes the same model and still stands, so that a caller may try again. */
export function isRepeat(
  proposal: ModelProposed,
  earlier: ModelProposed,
  release: Release,
): boolean {
  const { checkpoint, url, model } = earlier;
  const stands =
    release.proposals.includes(earlier) ||
    trialOf(release, checkpoint) !== null ||
    positionOf(release, checkpoint) >= 0;
  return stands && url === proposal.url && model === proposal.model;
}

/** A proposed model has tokens of its own, which say nothing in the base model's vocabulary. */
export function markForeign(event: PackedEvent, index: BatchIndex): PackedEvent {
  if (event.type !== 'inference') return event;
  if (!index.proposal(configuredOf(event.policy), event.checkpoint)) return event;
  return { ...event, untrainable: event.untrainable ?? 'other_model' };
}

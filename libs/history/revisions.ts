import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import type { PolicyDefined, Reward } from '../records/types.js';

/** Puts revisions on the log, each page behind the definition that priced it. */
export function appendRevisions(
  log: Log,
  definition: PolicyDefined,
  revisions: Reward[],
): Promise<void> {
  return log.append(
    [definition, ...revisions].map((record) => ({ ...toMessage(record), topic: 'revisions' })),
  );
}

/** A revision's number follows the newest in the warehouse, so none may still be on its way. */
export function awaitRevisions(log: Log, signal: AbortSignal): Promise<void> {
  const copier = WAREHOUSE.filter(({ topic }) => topic === 'revisions');
  return awaitConsumers(() => offsetsOf(log, copier), signal);
}

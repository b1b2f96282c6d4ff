import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { Reward } from '../records/types.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { countTokens, readServed } from './inferences.js';
import { orOutage } from './outage.js';
import { shorten, type Page } from './page.js';
import type { RewardWithTokens } from './served.js';

export const TOKEN_LIMITS = {
  /** A page ends before the episode that would take it past this, unless that is its first. */
  pageTokens: 1_000_000,
  /** A larger episode would exhaust the gateway's memory each time that it was asked for. */
  episodeTokens: 8_000_000,
  /** For the warehouse to catch up, and for each lookup. */
  timeoutMs: 10_000,
};

const COPIER = WAREHOUSE.filter(({ topic }) => topic === 'usage');

/** Adds what each reward's inferences were served, and shortens the page to what may be sent. */
export async function withTokens(
  page: Page<Reward>,
  log: Log,
  warehouse: Warehouse,
): Promise<Page<RewardWithTokens>> {
  if (page.items.length === 0) return { ...page, items: [] };
  const { pageTokens, episodeTokens, timeoutMs } = TOKEN_LIMITS;
  const rewards = page.items.map(({ record }) => record);
  const unreadable = 'the warehouse cannot be read';

  // An inference is on the log before its reward, so the present end of usage is far enough.
  await orOutage('the warehouse has yet to copy the tokens', timeoutMs, (signal) =>
    awaitConsumers(() => offsetsOf(log, COPIER), signal),
  );
  const sizes = await orOutage(unreadable, timeoutMs, async () =>
    countTokens(await warehouse.client(), rewards),
  );
  let total = 0;
  const excess = sizes.findIndex((size, index) => (total += size) > pageTokens && index > 0);
  const { items, ...rest } = excess === -1 ? page : shorten(page, excess);

  const sent = rewards.slice(0, items.length).filter((_, index) => sizes[index]! <= episodeTokens);
  const served = await orOutage(unreadable, timeoutMs, async () =>
    readServed(await warehouse.client(), sent),
  );
  return {
    ...rest,
    items: items.map(({ record, ...place }) => ({
      ...place,
      record: { ...record, inferences: served.get(record) ?? null },
    })),
  };
}

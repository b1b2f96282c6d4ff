import { schemaNamed } from '../records/schemas.js';
import { deleting, type Deleter } from '../warehouse/deleting.js';
import { unsettle } from '../warehouse/unsettling.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import type { RetentionSettings } from './settings.js';

/** By setting, the tables that lose their rows by it, and the column that tells a row's age. */
export const EXPIRING = {
  text: { raw_signals: 'log_time', raw_hints: 'log_time' },
  episodes: {
    raw_event_keys: 'log_time',
    raw_inferences: 'log_time',
    raw_observations: 'log_time',
    raw_placements: 'log_time',
    raw_rewards_by_arrival: 'closed_at',
    raw_rewards: 'closed_at',
  },
  dead_letters: { raw_dead_letters: 'log_time' },
};

/** `attributes` are labels, which each episode carries too. */
const CONTENT = schemaNamed('inference').fields.filter(
  ({ name, content }) => content && name !== 'attributes',
);

/** A sweep writes a month's parts anew, so there is one a day, unless ten would not fit in a retention. */
export function sweepIntervalOf({
  text,
  episodes,
  dead_letters,
}: RetentionSettings): number | null {
  const shortest = Math.min(text, episodes, dead_letters);
  return shortest === Infinity ? null : Math.min(Math.max(shortest / 10, 1000), 24 * 3_600_000);
}

/** Deletes what is older than its retention. It is safe to interrupt, and to repeat. */
export function expire(
  warehouse: Warehouse,
  settings: RetentionSettings,
  now: number,
  signal: AbortSignal,
): Promise<void> {
  const ages = { ...settings, text: Math.min(settings.text, settings.episodes) };
  return deleting(warehouse, signal, async (deleter) => {
    for (const key of ['dead_letters', 'episodes', 'text'] as const) {
      if (ages[key] === Infinity) continue;
      const cut = `fromUnixTimestamp64Milli(toInt64(${Math.floor(now - ages[key])}), 'UTC')`;
      if (key === 'episodes') await deleteStragglers(deleter, cut);
      for (const [table, age] of Object.entries(EXPIRING[key])) {
        await deleter.mutate(table, 'DELETE', `${age} < ${cut}`);
      }
      if (key === 'episodes') await unsettle(deleter);
      if (key === 'text') await emptyInferences(deleter, cut);
    }
  });
}

/** Once its reward has gone, an episode's late inference would count as pending, and a resend as new. */
async function deleteStragglers(deleter: Deleter, cut: string): Promise<void> {
  const expired = `(SELECT episode FROM raw_rewards_by_arrival WHERE closed_at < ${cut})`;
  await deleter.deleteFound(
    'raw_event_keys',
    'episode',
    `log_time >= ${cut} AND episode IN ${expired}`,
  );
  for (const table of ['raw_rewards', 'raw_rewards_by_arrival']) {
    await deleter.deleteFound(
      table,
      'conversation_id, episode_id, closed_at',
      `closed_at >= ${cut} AND reinterpretAsUInt128(sipHash128(conversation_id, episode_id)) IN ${expired}`,
    );
  }
}

/** A plain NULL would only set the column's mask, and leave the value on the disk beneath it. */
const nullOf = (column: string, isText: boolean): string =>
  isText ? `nullIf(substring(${column}, 1, 0), '')` : `nullIf(bitAnd(${column}, 0), 0)`;

function emptyInferences(deleter: Deleter, cut: string): Promise<void> {
  const columns = CONTENT.map(({ name, type }) =>
    Array.isArray(type)
      ? { emptied: `${name} = ${nullOf(name, type[1] === 'string')}`, held: `${name} IS NOT NULL` }
      : { emptied: `${name} = []`, held: `notEmpty(${name})` },
  );
  return deleter.mutate(
    'raw_inferences',
    `UPDATE ${columns.map(({ emptied }) => emptied).join(', ')}`,
    `log_time < ${cut} AND (${columns.map(({ held }) => held).join(' OR ')})`,
  );
}

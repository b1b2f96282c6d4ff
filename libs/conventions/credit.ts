import type { ClickHouseClient } from '@clickhouse/client';
import { GUARDRAILS } from '../canary/metrics.js';
import type { Convention } from '../records/types.js';
import {
  clusteredMean,
  MAX_UNIT_WEIGHT,
  noUnits,
  UNIT_SUMS,
  type UnitSums,
} from '../stats/clustered.js';
import { anyLook, difference, intervalOf } from '../stats/sequential.js';
import { select } from '../warehouse/select.js';
import { COHORT, type Cohort } from './cohort.js';
import { isFormatting } from './rules.js';
import { HELD_OUT, SHOWN } from './selection.js';
import type { ConventionSettings } from './settings.js';

export type Credit = Pick<Convention, 'shown' | 'held_out' | 'gain' | 'gain_low' | 'gain_high'>;

export const NO_CREDIT: Credit = {
  shown: 0,
  held_out: 0,
  gain: null,
  gain_low: null,
  gain_high: null,
};

export interface Arms {
  shown: UnitSums;
  held_out: UnitSums;
}

const ALPHA = 0.05;
/** The change of the reward for which the interval is narrowest. It widens slowly on either side. */
const SCALE = 0.2;

/** The reward with a convention, less that without it, and an interval that may be read at any time. */
export function creditOf({ shown, held_out }: Arms, { min_gain }: ConventionSettings): Credit {
  const units = { shown: shown.units, held_out: held_out.units };
  if (Math.min(shown.units, held_out.units) < 2) return { ...NO_CREDIT, ...units };
  const scale = Math.max(SCALE, min_gain);
  const range = Math.max(1, Math.abs(held_out.wm / held_out.w), 5 * scale);
  const change = difference(clusteredMean(shown, range), clusteredMean(held_out, range));
  const { low, high } = intervalOf(change, anyLook(change.standard_error, scale, ALPHA));
  return { ...units, gain: change.mean, gain_low: low, gain_high: high };
}

/**
 * Why a convention is to be retired. To be sure that one has no effect takes more conversations than a
 * team has, so from `max_units` on it loses the benefit of the doubt.
 */
export function verdictOf(
  credit: Credit,
  kind: string,
  settings: ConventionSettings,
): string | null {
  const { shown, held_out, gain, gain_high } = credit;
  if (gain_high === null || Math.min(shown, held_out) < settings.min_units) return null;
  if (gain_high < 0) return 'harmful';
  const best = shown + held_out < settings.max_units ? gain_high : gain!;
  return best < settings.min_gain && !isFormatting(kind) ? 'no_gain' : null;
}

const DAY_MS = 86_400_000;

/** Credit reads every episode since a convention was derived, so an old one gets it less often. */
export function pauseOfCredit(ageMs: number): number {
  return ageMs < DAY_MS ? 0 : Math.min(ageMs / 24, DAY_MS);
}

const idsIn = (attribute: string): string => `splitByChar(',', attributes['${attribute}'])`;

/**
 * By id, the arms of one scope's conventions, each since it was derived. The lot is drawn for a
 * conversation, so that is the unit.
 */
export async function gatherArms(
  client: ClickHouseClient,
  cohort: Omit<Cohort, 'since'>,
  conventions: readonly Pick<Convention, 'id' | 'scope' | 'derived_at'>[],
): Promise<Map<string, Arms>> {
  const arms = new Map(
    conventions.map(({ id }) => [id, { shown: noUnits(), held_out: noUnits() }]),
  );
  if (arms.size === 0) return arms;
  const times = conventions.map(({ derived_at }) => derived_at);
  const rows = await select<UnitSums & { id: string; side: keyof Arms }>(
    client,
    `SELECT id, side, ${UNIT_SUMS}
     FROM (
       SELECT id, if(has(${idsIn(SHOWN)}, id), 'shown', 'held_out') AS side,
         least(count(), ${MAX_UNIT_WEIGHT}) AS weight, avg(reward) AS m
       FROM (
         SELECT conversation_id, arrived_at, attributes, reward FROM rewards_by_arrival
         WHERE ${COHORT} AND scope = {scope:String} AND source = 'live'
           AND (${GUARDRAILS.reward.sql}) IS NOT NULL
       )
       ARRAY JOIN arrayDistinct(arrayConcat(${idsIn(SHOWN)}, ${idsIn(HELD_OUT)})) AS id
       WHERE has({ids:Array(String)}, id)
         AND toUnixTimestamp64Milli(arrived_at) >= {times:Array(Int64)}[indexOf({ids:Array(String)}, id)]
       GROUP BY id, side, conversation_id
     )
     GROUP BY id, side`,
    {
      ...cohort,
      since: Math.min(...times),
      scope: conventions[0]!.scope,
      ids: [...arms.keys()],
      times,
    },
  );
  for (const { id, side, ...sums } of rows) arms.get(id)![side] = sums;
  return arms;
}

import { OF_POLICY } from '../scopes/names.js';

/** The episodes of a configured policy that arrived in a span, all of which have closed. */
export interface Cohort {
  policy: string;
  since: number;
  until: number;
}

export const SINCE = 'arrived_at >= fromUnixTimestamp64Milli({since:Int64})';
export const UNTIL = 'arrived_at < fromUnixTimestamp64Milli({until:Int64})';
const IN_EXCLUDED_PERIOD = `arrayExists(
  period -> period.1 = policy AND period.2 <= arrived_at AND arrived_at < period.3,
  (SELECT groupArray((policy, arrived_from, arrived_until)) FROM excluded_periods))`;
export const COHORT = `${OF_POLICY} AND ${SINCE} AND ${UNTIL} AND NOT ${IN_EXCLUDED_PERIOD}`;

/** The episodes of a configured policy that arrived in a span, all of which have closed. */
export interface Cohort {
  policy: string;
  since: number;
  until: number;
}

/** A scope with an adapter has a policy of its own, `PARENT@SLUG`, and keeps its conventions. */
export const OF_POLICY = `(policy = {policy:String} OR startsWith(policy, concat({policy:String}, '@')))`;

export const SINCE = 'arrived_at >= fromUnixTimestamp64Milli({since:Int64})';
export const UNTIL = 'arrived_at < fromUnixTimestamp64Milli({until:Int64})';
export const COHORT = `${OF_POLICY} AND ${SINCE} AND ${UNTIL}`;

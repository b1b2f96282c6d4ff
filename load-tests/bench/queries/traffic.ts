// Six weeks of two policies' episodes, made inside ClickHouse. Episode `n` is the same every time.

export const HISTORY_MS = 42 * 86_400_000;
/** Each policy has had this many checkpoints, at even intervals. */
export const CYCLES = 20;
/** The part of a cycle, at its end, in which the next checkpoint is on trial. */
export const CANARY_PART = 0.5;
export const SHARES = { holdback: 0.02, canary: 0.1 };
const USERS = 50_000;

export interface History {
  episodes: number;
  start: number;
}

/** The episodes from `first` up to `end` for which `where`, a condition on `n`, holds. */
export interface Range {
  first: number;
  end: number;
  where?: string;
}

export const arrivalOf = ({ episodes, start }: History, n: number): number =>
  start + Math.floor(n * (HISTORY_MS / episodes));

const uuid = (of: string): string => `toString(reinterpretAsUUID(sipHash128(${of})))`;
const uniform = (salt: number, of = 'n'): string =>
  `(intHash32(${of} * 16 + ${salt}) / 0x100000000)`;
const time = (ms: string): string => `fromUnixTimestamp64Milli(toInt64(${ms}), 'UTC')`;

/** A conversation has four episodes, and one in five conversations is an agent's. */
const episodes = ({ episodes, start }: History, { first, end, where = 'true' }: Range): string => `
  SELECT number AS n, intDiv(n, 4) AS conversation, conversation % 5 = 0 AS is_agent,
    ${uuid('conversation, 1')} AS conversation_id, ${uuid('n, 2')} AS episode_id,
    ${uuid('n, 3')} AS inference_id, if(is_agent, 'default', 'tab') AS policy,
    intHash32(conversation) % ${USERS} AS user, concat('user-', toString(user)) AS user_id,
    concat('org-', toString(user % 500)) AS scope,
    ${start} + toInt64(floor(n * ${HISTORY_MS / episodes})) AS arrival,
    (arrival - ${start}) / ${HISTORY_MS / CYCLES} AS age, least(toUInt8(age), ${CYCLES - 1}) AS cycle,
    age - cycle >= ${1 - CANARY_PART} AS has_canary,
    multiIf(${uniform(0, 'user')} < ${SHARES.holdback}, 'holdback',
      has_canary AND ${uniform(1, '(user * 32 + cycle)')} < ${SHARES.canary}, 'canary', 'live') AS arm,
    if(arm = 'holdback', 0, cycle + (arm = 'canary')) AS generation,
    if(generation = 0, 'base', concat(policy, '-', leftPad(toString(generation), 4, '0'))) AS checkpoint,
    if(has_canary, concat(policy, '-rollout-', toString(cycle + 1)), NULL) AS rollout_id,
    map('language', ['python', 'typescript', 'go', 'rust'][1 + user % 4]) AS attributes,
    ${uniform(2)} + generation / 200 AS luck,
    multiIf(is_agent, NULL, luck < 0.1, 'superseded', luck < 0.45, 'not_shown', luck < 0.8, 'rejected', 'accepted') AS outcome,
    round(40 + 400 * ${uniform(3)}, 1) AS latency_ms, 1 + intHash32(n) % if(is_agent, 900, 40) AS completion_length
  FROM numbers(${first}, ${end - first}) WHERE ${where}`;

/** Where a copy stands on the log: `delay` ms after its episode, and `shift` episodes further on. */
export interface Copy {
  delay?: number;
  shift?: number;
}

export function insertRewards(
  history: History,
  range: Range,
  { delay = 0, shift = 0, revision = 0 }: Copy & { revision?: number } = {},
): string {
  const arrival = revision === 0 ? `arrival + ${delay}` : 'arrival';
  return insert('raw_rewards', episodes(history, range), {
    ...named('conversation_id', 'episode_id', 'policy', 'checkpoint', 'user_id', 'scope'),
    ...named('rollout_id', 'arm', 'attributes', 'latency_ms', 'completion_length'),
    revision: `${revision}`,
    source: "'live'",
    started_at: time('arrival - 200'),
    arrived_at: time(arrival),
    closed_at: time(`${arrival} + 900`),
    close_reason: "'close'",
    edit_persistence: `if(is_agent AND luck > 0.3, ${uniform(4)}, NULL) AS kept`,
    dissatisfied: `if(is_agent AND ${uniform(5)} < 0.6, ${uniform(6)}, NULL) AS upset`,
    reward: `multiIf(is_agent, ifNull(kept, 0) - ifNull(upset, 0), outcome = 'accepted', 0.75, outcome = 'rejected', -0.25, 0) + ${revision / 8} AS paid`,
    terms: "map(if(is_agent, 'edit_persistence', 'accepted'), assumeNotNull(paid)) AS earned",
    measures: 'earned',
    reward_version: `concat(policy, '-v${revision}')`,
    edits: 'kept IS NOT NULL',
    tool_calls: 'is_agent * (n % 7)',
    invalid_tool_calls: `is_agent AND ${uniform(7)} < 0.05`,
    reply: "if(outcome = 'not_shown', 'empty', 'text')",
    suggestion_outcome: 'outcome',
    excluded_reason: `multiIf(${uniform(8)} < 0.01, 'private', outcome = 'superseded', 'superseded', NULL)`,
    inference_ids: '[inference_id]',
    log_offset: `n + ${shift}`,
    log_time: time(`arrival + ${delay} + 900`),
  });
}

/** An inference and a signal for each episode. */
export function insertObservations(
  history: History,
  range: Range,
  { delay = 0, shift = 0 }: Copy = {},
): string {
  const source = `SELECT *, arrayJoin([0, 1]) AS is_signal FROM (${episodes(history, range)})`;
  const arrival = time(`arrival + ${delay} + 800 * is_signal`);
  const ofInference = (name: string): [string, string] => [name, `if(is_signal, NULL, ${name})`];
  return insert('raw_observations', source, {
    ...named('conversation_id', 'episode_id', 'user_id', 'scope'),
    ...Object.fromEntries(['rollout_id', 'arm', 'latency_ms'].map(ofInference)),
    id: "if(is_signal, concat('s', substring(inference_id, 2)), inference_id)",
    type: "multiIf(NOT is_signal, 'inference', is_agent, 'follow_up', 'suggestion')",
    policy: "if(is_signal, '', policy)",
    checkpoint: "if(is_signal, '', checkpoint)",
    source: "if(is_signal, '', 'live')",
    outcome: 'if(is_signal, outcome, NULL)',
    at: arrival,
    arrived_at: arrival,
    log_offset: `2 * (n + ${shift}) + is_signal`,
    log_time: arrival,
  });
}

const named = (...names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, name]));

function insert(table: string, source: string, columns: Record<string, string>): string {
  const [names, values] = [Object.keys(columns), Object.values(columns)];
  return `INSERT INTO ${table} (${names.join(', ')}) SELECT ${values.join(', ')} FROM (${source})`;
}

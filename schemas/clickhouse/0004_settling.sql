-- Lets `episodes`, `ledger` and `checkpoint_metrics` answer without merging all of history by id.
--
-- The tables named raw_* are copies, row for row, so a retried insert is as harmless in them as in
-- their source. Those named settled_* remember work that libs/warehouse/settling.ts has done, each
-- row under a fingerprint of what it was worked out from. A view does the same work itself for
-- whatever has no matching fingerprint. So it is exact with any of those rows missing or outdated.
--
-- A lot is one policy's records among 4,096 offsets of a partition. An `episode` or an `event` is
-- a 128-bit hash of its identity, and its `sieve` is the half that is scanned for it.

-- Parts cover different times, so FINAL has next to nothing to merge. It keeps the first copy of
-- the newest revision. An episode that was resent past the horizon arrived twice, and is here twice.
CREATE TABLE IF NOT EXISTS raw_rewards_by_arrival (
    conversation_id String,
    episode_id String,
    revision Int32,
    policy String,
    checkpoint String,
    user_id Nullable(String),
    scope Nullable(String),
    source String,
    group_id Nullable(String),
    rollout_id Nullable(String),
    arm Nullable(String),
    attributes Map(String, String),
    started_at DateTime64(3, 'UTC'),
    arrived_at DateTime64(3, 'UTC'),
    closed_at DateTime64(3, 'UTC'),
    close_reason String,
    reward Float64,
    terms Map(String, Float64),
    measures Map(String, Float64),
    step_rewards Map(String, Float64),
    reward_version String,
    edit_persistence Nullable(Float64),
    edit_size Nullable(Float64),
    dissatisfied Nullable(Float64),
    edits Int32,
    tool_calls Int32,
    invalid_tool_calls Int32,
    declined_tool_calls Int32,
    ended_on_invalid_call Bool,
    latency_ms Nullable(Float64),
    completion_length Int64,
    reply Nullable(String),
    suggestion_outcome Nullable(String),
    excluded_reason Nullable(String),
    inference_ids Array(String),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitShiftLeft(toUInt128(revision + 1), 108) - 1 - bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) - toUInt128(log_offset),
    episode UInt128 MATERIALIZED reinterpretAsUInt128(sipHash128(conversation_id, episode_id)) CODEC(NONE),
    sieve UInt64 MATERIALIZED toUInt64(episode) CODEC(NONE),
    copy UInt64 MATERIALIZED sipHash64(episode, precedence) CODEC(NONE),
    lot UInt64 MATERIALIZED bitShiftLeft(intDiv(log_offset, 4096), 24) + bitShiftLeft(log_partition, 8) + cityHash64(policy) % 256,
    INDEX by_lot lot TYPE minmax GRANULARITY 1,
    INDEX by_closing closed_at TYPE minmax GRANULARITY 1,
    INDEX by_conversation conversation_id TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_user user_id TYPE bloom_filter(0.01) GRANULARITY 1,
    PROJECTION lots (SELECT lot, count(), sum(copy) GROUP BY lot),
    PROJECTION minutes (SELECT policy, toStartOfMinute(arrived_at), count(), sum(copy) GROUP BY policy, toStartOfMinute(arrived_at))
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(arrived_at)
ORDER BY (policy, arrived_at, episode)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    merge_selector_base = 20, auto_statistics_types = '', deduplicate_merge_projection_mode = 'rebuild',
    lightweight_mutation_projection_mode = 'rebuild';

CREATE MATERIALIZED VIEW IF NOT EXISTS copy_rewards TO raw_rewards_by_arrival AS
SELECT * FROM raw_rewards;

INSERT INTO raw_rewards_by_arrival SELECT * FROM raw_rewards ORDER BY policy, arrived_at
SETTINGS max_bytes_before_external_sort = 500000000, max_bytes_ratio_before_external_sort = 0;

-- Signals are here too, in lot 0, since an inference that repeats the id of one begins no episode.
CREATE TABLE IF NOT EXISTS raw_event_keys (
    lot UInt64,
    event UInt128 CODEC(NONE),
    episode UInt128,
    policy LowCardinality(String),
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    sieve UInt64 MATERIALIZED toUInt64(event) CODEC(NONE),
    PROJECTION lots (SELECT lot, count() GROUP BY lot)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(log_time)
ORDER BY lot
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    merge_selector_base = 20, auto_statistics_types = '', lightweight_mutation_projection_mode = 'rebuild';

CREATE MATERIALIZED VIEW IF NOT EXISTS copy_event_keys TO raw_event_keys AS
SELECT
    if(type = 'inference', bitShiftLeft(toUInt64(intDiv(log_offset, 4096) + 1), 24) + bitShiftLeft(toUInt32(log_partition), 8) + cityHash64(policy) % 256, 0) AS lot,
    reinterpretAsUInt128(sipHash128(conversation_id, id)) AS event,
    if(lot = 0, 0, reinterpretAsUInt128(sipHash128(conversation_id, ifNull(episode_id, '')))) AS episode,
    policy, log_offset, log_time
FROM raw_observations;

INSERT INTO raw_event_keys
SELECT
    if(type = 'inference', bitShiftLeft(toUInt64(intDiv(log_offset, 4096) + 1), 24) + bitShiftLeft(toUInt32(log_partition), 8) + cityHash64(policy) % 256, 0) AS lot,
    reinterpretAsUInt128(sipHash128(conversation_id, id)) AS event,
    if(lot = 0, 0, reinterpretAsUInt128(sipHash128(conversation_id, ifNull(episode_id, '')))) AS episode,
    policy, log_offset, log_time
FROM raw_observations;

-- Merging more parts at once rewrites each row less often, which pays for much of the copies.
ALTER TABLE raw_rewards MODIFY SETTING merge_selector_base = 10, auto_statistics_types = '';

ALTER TABLE raw_observations MODIFY SETTING merge_selector_base = 10, auto_statistics_types = '';

-- Lots of rewards whose repeats are in `settled_repeats`, and lots of inferences with none open.
CREATE TABLE IF NOT EXISTS settled_lots (kind String, lot UInt64, fingerprint UInt64)
ENGINE = ReplacingMergeTree
ORDER BY (kind, lot)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE TABLE IF NOT EXISTS settled_repeats (copy UInt64, policy String, minute DateTime('UTC'))
ENGINE = ReplacingMergeTree
ORDER BY copy
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- A minute is one row, so that it is replaced whole. `totals` has the columns of `fresh_totals`.
CREATE TABLE IF NOT EXISTS settled_minutes (
    policy LowCardinality(String),
    minute DateTime('UTC'),
    fingerprint UInt64,
    totals Array(Tuple(
        checkpoint LowCardinality(String), status LowCardinality(String),
        excluded_reason LowCardinality(Nullable(String)), superseded Bool, episodes UInt64,
        first_arrived_at DateTime64(3, 'UTC'), best_reward Float64, worst_reward Float64,
        reward Float64, reward_squares Float64, invalid Float64, invalid_squares Float64,
        with_kept UInt64, kept Float64, kept_squares Float64,
        with_upset UInt64, upset Float64, upset_squares Float64,
        with_latency UInt64, latency Float64, latency_squares Float64,
        shown UInt64, accepted UInt64
    ))
)
ENGINE = ReplacingMergeTree
ORDER BY (policy, minute)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE OR REPLACE VIEW unsettled_reward_lots AS
SELECT lot, count() AS size, sum(copy) AS fingerprint FROM raw_rewards_by_arrival GROUP BY lot
HAVING (lot, fingerprint) NOT IN (SELECT lot, fingerprint FROM settled_lots WHERE kind = 'reward');

CREATE OR REPLACE VIEW unsettled_inference_lots AS
SELECT lot, count() AS size, size AS fingerprint FROM raw_event_keys GROUP BY lot
HAVING lot != 0
    AND (lot, fingerprint) NOT IN (SELECT lot, fingerprint FROM settled_lots WHERE kind = 'inference');

-- Of the episodes in unsettled lots, the rows that lose to one with another arrival. A row that has
-- lost never wins again. A set of 16-bit numbers is a plain array, so it screens the rows first.
CREATE OR REPLACE VIEW fresh_repeats AS
WITH (
    SELECT groupArray(lot) FROM unsettled_reward_lots WHERE lot BETWEEN {first_lot:UInt64} AND {last_lot:UInt64}
) AS lots,
(SELECT groupArray(sieve) FROM raw_rewards_by_arrival WHERE lot IN (SELECT arrayJoin(lots))) AS wanted
SELECT copy, policy, toStartOfMinute(arrived_at) AS minute
FROM (
    SELECT episode, copy, policy, arrived_at, precedence FROM raw_rewards_by_arrival
    PREWHERE if(toUInt16(sieve) IN (SELECT toUInt16(arrayJoin(wanted))), sieve IN (SELECT arrayJoin(wanted)), false)
    WHERE notEmpty(wanted)
    SETTINGS short_circuit_function_evaluation = 'force_enable'
)
QUALIFY (policy, arrived_at) != first_value((policy, arrived_at)) OVER (PARTITION BY episode ORDER BY precedence DESC);

CREATE OR REPLACE VIEW repeats AS
WITH (
    SELECT groupArray((copy, policy, minute)) FROM fresh_repeats(first_lot = 0, last_lot = 0xFFFFFFFFFFFFFFFF)
) AS fresh
SELECT copy, policy, minute FROM settled_repeats
UNION ALL
SELECT found.1, found.2, found.3 FROM (SELECT arrayJoin(fresh) AS found);

-- The first copies of inferences, in unsettled lots, whose episodes have no reward.
CREATE OR REPLACE VIEW open_inferences AS
WITH (
    SELECT groupArray(lot) FROM unsettled_inference_lots WHERE lot BETWEEN {first_lot:UInt64} AND {last_lot:UInt64}
) AS lots,
(SELECT groupArray(toUInt64(episode)) FROM raw_event_keys WHERE lot IN (SELECT arrayJoin(lots))) AS begun,
(
    SELECT (groupArray(sieve), groupArray(episode)) FROM raw_event_keys
    WHERE lot IN (SELECT arrayJoin(lots)) AND episode NOT IN (
        SELECT episode FROM raw_rewards_by_arrival
        PREWHERE if(toUInt16(sieve) IN (SELECT toUInt16(arrayJoin(begun))), sieve IN (SELECT arrayJoin(begun)), false)
        WHERE notEmpty(begun)
        SETTINGS short_circuit_function_evaluation = 'force_enable'
    )
) AS unrewarded
SELECT lot, episode, policy, log_offset
FROM (
    SELECT * FROM raw_event_keys
    PREWHERE if(toUInt16(sieve) IN (SELECT toUInt16(arrayJoin(unrewarded.1))), sieve IN (SELECT arrayJoin(unrewarded.1)), false)
    WHERE notEmpty(unrewarded.1)
    ORDER BY log_time, log_offset LIMIT 1 BY event
    SETTINGS short_circuit_function_evaluation = 'force_enable'
)
WHERE episode IN (SELECT arrayJoin(unrewarded.2));

CREATE OR REPLACE VIEW rewards_by_arrival AS
SELECT * EXCEPT (log_partition, log_offset, log_time) FROM raw_rewards_by_arrival FINAL
WHERE copy NOT IN (SELECT copy FROM repeats);

-- `episodes` as 0002 defined it: the same rows, and quicker for a range of conversations.
CREATE OR REPLACE VIEW episodes_by_conversation AS
WITH coalesce(
    rewarded.excluded_reason,
    multiIf(
        cohort.batch_id = '', NULL,
        NOT has(cohort.served_by, rewarded.checkpoint), 'other_checkpoint',
        rewarded.arrived_at < cohort.arrived_from, 'surplus',
        cohort.produced IS NULL AND cohort.failure IS NOT NULL, 'training_failed',
        NULL
    )
) AS cause,
arrayFilter(
    period -> period.1 = rewarded.policy AND period.2 <= rewarded.arrived_at AND rewarded.arrived_at < period.3,
    (SELECT groupArray((policy, arrived_from, arrived_until, position)) FROM excluded_periods)
) AS periods,
cause IS NULL AND cohort.produced IS NOT NULL AND cohort.sealed_position < arrayMin(period -> period.4, periods) AS was_trained,
if(notEmpty(periods) AND NOT was_trained AND ifNull(cause, '') != 'private', 'excluded_period', cause) AS exclusion
SELECT
    rewarded.policy AS policy,
    rewarded.* EXCEPT (policy, excluded_reason),
    multiIf(exclusion IS NOT NULL, 'excluded', cohort.produced IS NOT NULL, 'trained', 'ready') AS status,
    exclusion AS excluded_reason,
    toBool(notEmpty(periods)) AS in_excluded_period,
    if(exclusion IS NULL, nullIf(cohort.batch_id, ''), NULL) AS batch_id
FROM episode_rewards AS rewarded
ASOF LEFT JOIN batches AS cohort
    ON rewarded.policy = cohort.policy AND rewarded.arrived_at < cohort.arrived_until
WHERE (conversation_id, episode_id, revision) NOT IN (
    SELECT conversation_id, episode_id, toInt32(revision - 1) FROM raw_rewards WHERE revision > 0
);

CREATE OR REPLACE VIEW episodes AS
WITH coalesce(
    rewarded.excluded_reason,
    multiIf(
        cohort.batch_id = '', NULL,
        NOT has(cohort.served_by, rewarded.checkpoint), 'other_checkpoint',
        rewarded.arrived_at < cohort.arrived_from, 'surplus',
        cohort.produced IS NULL AND cohort.failure IS NOT NULL, 'training_failed',
        NULL
    )
) AS cause,
arrayFilter(
    period -> period.1 = rewarded.policy AND period.2 <= rewarded.arrived_at AND rewarded.arrived_at < period.3,
    (SELECT groupArray((policy, arrived_from, arrived_until, position)) FROM excluded_periods)
) AS periods,
cause IS NULL AND cohort.produced IS NOT NULL AND cohort.sealed_position < arrayMin(period -> period.4, periods) AS was_trained,
if(notEmpty(periods) AND NOT was_trained AND ifNull(cause, '') != 'private', 'excluded_period', cause) AS exclusion
SELECT
    rewarded.policy AS policy,
    rewarded.* EXCEPT (policy, excluded_reason),
    multiIf(exclusion IS NOT NULL, 'excluded', cohort.produced IS NOT NULL, 'trained', 'ready') AS status,
    exclusion AS excluded_reason,
    toBool(notEmpty(periods)) AS in_excluded_period,
    if(exclusion IS NULL, nullIf(cohort.batch_id, ''), NULL) AS batch_id
FROM rewards_by_arrival AS rewarded
ASOF LEFT JOIN batches AS cohort
    ON rewarded.policy = cohort.policy AND rewarded.arrived_at < cohort.arrived_until;

-- A minute's totals follow from its rows, its repeats, the periods that touch it, and the batches
-- up to the last whose cohort begins before it ends.
CREATE OR REPLACE VIEW unsettled_minutes AS
SELECT
    stored.policy AS policy,
    stored.minute AS minute,
    size,
    cityHash64(stored.policy, stored.minute, copies, repeated, cohorts, arraySum(
        period -> if(period.1 = stored.policy AND period.2 < minute_end AND period.3 > stored.minute, period.4, 0),
        (SELECT groupArray((policy, arrived_from, arrived_until, cityHash64(position, at))) FROM excluded_periods)
    )) AS fingerprint
FROM (
    SELECT policy, toStartOfMinute(arrived_at) AS minute, toDateTime64(minute + 60, 3, 'UTC') AS minute_end,
        count() AS size, sum(copy) AS copies
    FROM raw_rewards_by_arrival GROUP BY policy, minute
) AS stored
ASOF LEFT JOIN (
    SELECT policy, lagInFrame(arrived_until) OVER earlier AS since,
        sum(cityHash64(sealed_position, sealed_at, produced IS NULL, failure IS NULL)) OVER earlier AS cohorts
    FROM batches WINDOW earlier AS (PARTITION BY policy ORDER BY arrived_until)
) AS sealed ON stored.policy = sealed.policy AND minute_end > since
LEFT JOIN (
    SELECT policy, minute, uniqExact(copy) AS repeated FROM repeats GROUP BY policy, minute
) AS lost ON stored.policy = lost.policy AND stored.minute = lost.minute
WHERE fingerprint NOT IN (SELECT fingerprint FROM settled_minutes FINAL);

CREATE OR REPLACE VIEW fresh_totals AS
SELECT
    policy, toStartOfMinute(arrived_at) AS minute, checkpoint, status, excluded_reason,
    toBool(ifNull(suggestion_outcome, '') = 'superseded') AS superseded, count() AS episodes,
    min(arrived_at) AS first_arrived_at, max(closed.reward) AS best_reward, min(closed.reward) AS worst_reward,
    sum(closed.reward) AS reward, sum(pow(closed.reward, 2)) AS reward_squares,
    toFloat64(sum(invalid_tool_calls)) AS invalid, sum(pow(invalid_tool_calls, 2)) AS invalid_squares,
    count(edit_persistence) AS with_kept, sum(ifNull(edit_persistence, 0)) AS kept, sum(pow(ifNull(edit_persistence, 0), 2)) AS kept_squares,
    count(dissatisfied) AS with_upset, sum(ifNull(dissatisfied, 0)) AS upset, sum(pow(ifNull(dissatisfied, 0), 2)) AS upset_squares,
    count(latency_ms) AS with_latency, sum(ifNull(latency_ms, 0)) AS latency, sum(pow(ifNull(latency_ms, 0), 2)) AS latency_squares,
    countIf(suggestion_outcome IN ('accepted', 'rejected')) AS shown, countIf(suggestion_outcome = 'accepted') AS accepted
FROM episodes AS closed
GROUP BY policy, minute, checkpoint, status, excluded_reason, superseded;

CREATE OR REPLACE VIEW minute_totals AS
WITH (SELECT groupArray((policy, minute)) FROM unsettled_minutes) AS unsettled
SELECT * FROM fresh_totals WHERE (policy, minute) IN (SELECT untuple(arrayJoin(unsettled)))
UNION ALL
SELECT policy, minute, total.* FROM (
    SELECT * FROM settled_minutes FINAL WHERE (policy, minute) NOT IN (SELECT untuple(arrayJoin(unsettled)))
)
ARRAY JOIN totals AS total;

CREATE OR REPLACE VIEW checkpoint_metrics AS
WITH (n, total, squares) -> if(n > 1, sqrt(greatest(0, squares - total * total / n) / (n - 1) / n), NULL) AS standard_error
SELECT
    policy,
    checkpoint,
    min(totals.first_arrived_at) AS first_arrived_at,
    sum(totals.episodes) AS episodes,
    sum(reward) / episodes AS mean_reward,
    standard_error(episodes, sum(reward), sum(reward_squares)) AS reward_standard_error,
    sum(kept) / nullIf(sum(with_kept), 0) AS mean_edit_persistence,
    sum(upset) / nullIf(sum(with_upset), 0) AS mean_dissatisfied,
    sum(invalid) / episodes AS mean_invalid_tool_calls,
    sum(shown) AS suggestions_shown,
    sum(accepted) / nullIf(suggestions_shown, 0) AS accept_rate,
    sum(latency) / nullIf(sum(with_latency), 0) AS mean_latency_ms,
    standard_error(sum(with_kept), sum(kept), sum(kept_squares)) AS edit_persistence_standard_error,
    standard_error(sum(with_upset), sum(upset), sum(upset_squares)) AS dissatisfied_standard_error,
    standard_error(episodes, sum(invalid), sum(invalid_squares)) AS invalid_tool_calls_standard_error,
    standard_error(suggestions_shown, sum(accepted), sum(accepted)) AS accept_rate_standard_error,
    standard_error(sum(with_latency), sum(latency), sum(latency_squares)) AS latency_ms_standard_error
FROM minute_totals AS totals
WHERE NOT superseded
GROUP BY policy, checkpoint;

-- Every episode that the scorer has seen stands here once.
CREATE OR REPLACE VIEW ledger AS
SELECT policy, status, excluded_reason, sum(counted.episodes) AS episodes
FROM (
    SELECT policy, status, excluded_reason, episodes FROM minute_totals
    UNION ALL
    SELECT argMin(open.policy, log_offset), 'pending', NULL, 1
    FROM open_inferences(first_lot = 0, last_lot = 0xFFFFFFFFFFFFFFFF) AS open
    GROUP BY episode
) AS counted
GROUP BY policy, status, excluded_reason;

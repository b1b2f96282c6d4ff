-- The public views. Each removes duplicates itself, so no reader needs FINAL.

CREATE OR REPLACE VIEW inferences AS
SELECT
    conversation_id,
    id,
    coalesce(raw.episode_id, id) AS episode_id,
    coalesce(raw.at, log_time) AS at,
    log_time AS arrived_at,
    raw.* EXCEPT (conversation_id, id, episode_id, at, log_partition, log_offset, log_time)
FROM raw_inferences AS raw FINAL;

CREATE OR REPLACE VIEW placements AS
SELECT conversation_id, id, episode_id, outcome
FROM raw_placements FINAL
WHERE (conversation_id, id, arrived_at) IN (
    SELECT conversation_id, id, arrived_at FROM raw_observations FINAL
    WHERE (conversation_id, id) IN (SELECT conversation_id, id FROM raw_placements)
);

CREATE OR REPLACE VIEW signals AS
SELECT
    conversation_id,
    id,
    type,
    coalesce(observed.episode_id, placed.episode_id) AS episode_id,
    at,
    arrived_at,
    refers_to,
    name,
    observed.outcome AS outcome,
    value,
    weight,
    scorer_version,
    CAST(placed.outcome = 'late', 'Bool') AS late,
    CAST(placed.outcome = 'orphaned', 'Bool') AS orphaned
FROM raw_observations AS observed FINAL
LEFT JOIN placements AS placed USING (conversation_id, id)
WHERE type != 'inference' AND ifNull(name, '') != 'otlp.link';

CREATE OR REPLACE VIEW signal_bodies AS
SELECT conversation_id, id, type, user_id, scope, body FROM raw_signals FINAL;

CREATE OR REPLACE VIEW reward_definitions AS
SELECT * EXCEPT (log_partition, log_offset, log_time), log_time AS first_used_at
FROM raw_definitions FINAL;

-- A batch's first answer counts. One that came late, or lost a race, is on the log but not here.
CREATE OR REPLACE VIEW checkpoint_events AS
WITH type IN ('checkpoint_published', 'training_failed') AS is_answer
SELECT log_time AS at, log_offset AS position, type, policy, checkpoint, batch_id, reason, body
FROM raw_checkpoint_events FINAL
ORDER BY position
LIMIT 1 BY policy, batch_id, if(is_answer, -1, position);

-- A batch's id comes again only if the release ignored the sealing before, so the last one counts.
CREATE OR REPLACE VIEW batches AS
WITH argMaxIf(body, position, type = 'batch_sealed') AS sealed
SELECT
    policy,
    assumeNotNull(events.batch_id) AS batch_id,
    maxIf(at, type = 'batch_sealed') AS sealed_at,
    maxIf(position, type = 'batch_sealed') AS sealed_position,
    JSONExtractString(sealed, 'parent') AS parent,
    JSONExtract(sealed, 'checkpoints', 'Array(String)') AS served_by,
    fromUnixTimestamp64Milli(JSONExtractInt(sealed, 'arrived_from'), 'UTC') AS arrived_from,
    fromUnixTimestamp64Milli(JSONExtractInt(sealed, 'arrived_until'), 'UTC') AS arrived_until,
    JSONExtractInt(sealed, 'episodes') AS episodes,
    JSONExtractFloat(sealed, 'mean_reward') AS mean_reward,
    JSONExtractString(sealed, 'uri') AS uri,
    argMinIf(events.checkpoint, position, type = 'checkpoint_published') AS produced,
    argMinIf(reason, position, type = 'training_failed') AS failure
FROM checkpoint_events AS events
WHERE events.batch_id IS NOT NULL
GROUP BY policy, events.batch_id
HAVING countIf(type = 'batch_sealed') > 0;

CREATE OR REPLACE VIEW excluded_periods AS
SELECT
    at,
    position,
    policy,
    fromUnixTimestamp64Milli(JSONExtractInt(body, 'arrived_from'), 'UTC') AS arrived_from,
    fromUnixTimestamp64Milli(JSONExtractInt(body, 'arrived_until'), 'UTC') AS arrived_until,
    reason
FROM checkpoint_events
WHERE type = 'period_excluded';

CREATE OR REPLACE VIEW episode_rewards AS
SELECT * EXCEPT (log_partition, log_offset, log_time) FROM raw_rewards FINAL;

-- A batch is a span of arrival times and a list of checkpoints, so an episode's status follows
-- from the log alone. Its cohort is that of the first batch that ends after it arrived.
-- A period takes out whatever was not trained on before it was excluded. Nothing hides `private`.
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
FROM episode_rewards AS rewarded
ASOF LEFT JOIN batches AS cohort
    ON rewarded.policy = cohort.policy AND rewarded.arrived_at < cohort.arrived_until
WHERE (conversation_id, episode_id, revision) NOT IN (
    SELECT conversation_id, episode_id, toInt32(revision - 1) FROM raw_rewards WHERE revision > 0
);

CREATE OR REPLACE VIEW checkpoint_metrics AS
SELECT
    policy,
    checkpoint,
    min(arrived_at) AS first_arrived_at,
    count() AS episodes,
    avg(reward) AS mean_reward,
    if(episodes > 1, stddevSamp(reward) / sqrt(episodes), NULL) AS reward_standard_error,
    avg(edit_persistence) AS mean_edit_persistence,
    avg(dissatisfied) AS mean_dissatisfied,
    avg(invalid_tool_calls) AS mean_invalid_tool_calls,
    countIf(suggestion_outcome IN ('accepted', 'rejected')) AS suggestions_shown,
    countIf(suggestion_outcome = 'accepted') / nullIf(suggestions_shown, 0) AS accept_rate,
    avg(latency_ms) AS mean_latency_ms
FROM episodes
WHERE ifNull(suggestion_outcome, '') != 'superseded'
GROUP BY policy, checkpoint;

-- Every episode that the scorer has seen stands here once.
CREATE OR REPLACE VIEW ledger AS
SELECT policy, status, excluded_reason, count() AS episodes
FROM (
    SELECT policy, status, excluded_reason FROM episodes
    UNION ALL
    SELECT argMin(observed.policy, log_offset) AS policy, 'pending' AS status, NULL AS excluded_reason
    FROM raw_observations AS observed FINAL
    WHERE type = 'inference'
        AND (conversation_id, episode_id) NOT IN (SELECT conversation_id, episode_id FROM raw_rewards)
    GROUP BY conversation_id, episode_id
)
GROUP BY policy, status, excluded_reason;

CREATE OR REPLACE VIEW dead_letters AS
SELECT log_time AS at, topic, partition, offset, cause, key, base64Decode(bytes_base64) AS bytes
FROM raw_dead_letters FINAL;

-- The reward models, which the controller appends to the log: a row for each scope, and last the
-- pooled one, whose scope is empty.
--
-- A fit replaces the one before the last. So the table does not grow with time, and the last fit
-- stays whole while the next arrives.
CREATE TABLE IF NOT EXISTS raw_taste_models (
    policy String,
    scope String,
    version String,
    generation Int32,
    format Int32,
    labelled_until DateTime64(3, 'UTC'),
    labels Int32,
    pairs Int32,
    doubted Int32,
    raters Int32,
    unreliable_raters Int32,
    held_out Int32,
    auc Nullable(Float64),
    pooled_auc Nullable(Float64),
    centre Float64,
    questions Array(Tuple(
        a_conversation_id String, a_episode_id String, b_conversation_id String, b_episode_id String,
        same_prompt Bool, chance_of_a Float64, information Float64
    )),
    buckets Array(Int32),
    weights Array(Int32),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (policy, scope, bitAnd(generation, 1))
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE OR REPLACE VIEW taste_models (
    policy String COMMENT 'The policy whose episodes it learned from.',
    scope Nullable(String) COMMENT 'Null for the pooled model, whose counts cover all scopes.',
    version String COMMENT 'As in the scorer_version of its scores.',
    fitted_at DateTime64(3, 'UTC') COMMENT 'When the log took it.',
    labels Int32 COMMENT 'The verdicts and pairs that it learned from.',
    pairs Int32 COMMENT 'The labels that compare two answers.',
    doubted Int32 COMMENT 'The labels that are likelier mistakes than not.',
    raters Int32 COMMENT 'The users who gave its labels.',
    unreliable_raters Int32 COMMENT 'The users of whose labels most look random.',
    held_out Int32 COMMENT 'The newest labels, which a trial fit did not see.',
    auc Nullable(Float64) COMMENT 'The AUC of that fit on those labels. For the pooled model, the mean within scopes.',
    pooled_auc Nullable(Float64) COMMENT 'The same, with the pooled weights alone.'
) AS
SELECT
    policy, nullIf(parts.scope, '') AS scope, version, log_time AS fitted_at, labels, pairs, doubted,
    raters, unreliable_raters, held_out, auc, pooled_auc
FROM raw_taste_models AS parts FINAL
WHERE (policy, version) IN (
    SELECT policy, argMax(pooled.version, precedence) FROM raw_taste_models AS pooled
    WHERE pooled.scope = '' GROUP BY policy
);

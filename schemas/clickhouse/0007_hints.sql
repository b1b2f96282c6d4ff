-- The hints of each batch, which the controller appends to the log as it seals it.
--
-- A sealing that was broken off leaves its rows. The next has the same `batch_id`, and is told
-- apart by where its cohort ends. If that is the same too, an inference's last hint counts.
CREATE TABLE IF NOT EXISTS raw_hints (
    policy String,
    batch_id String,
    arrived_until DateTime64(3, 'UTC'),
    conversation_id String,
    episode_id String,
    inference_id String,
    text String,
    sources Array(String),
    signal_ids Array(String),
    position UInt32,
    tokens Array(Int32),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(arrived_until)
ORDER BY (policy, batch_id, arrived_until, conversation_id, inference_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE OR REPLACE VIEW hints (
    policy String COMMENT 'The policy whose batch it went into.',
    batch_id String COMMENT 'That batch.',
    conversation_id String COMMENT 'The conversation of the inference.',
    episode_id String COMMENT 'The episode of the inference.',
    inference_id String COMMENT 'The inference that the hint is for.',
    text String COMMENT 'What the teacher was told.',
    sources Array(String) COMMENT 'Any of invalid_call, correction, feedback and critic.',
    signal_ids Array(String) COMMENT 'The signals that it was made from.'
) AS
SELECT policy, batch_id, conversation_id, episode_id, inference_id, text, sources, signal_ids
FROM raw_hints FINAL
WHERE (policy, batch_id, arrived_until) IN (SELECT policy, batch_id, arrived_until FROM batches);

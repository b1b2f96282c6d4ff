-- One table for each kind of record on the log. Read them through the views.
--
-- A row may be inserted twice, since its offset is committed after it, and an event may be sent
-- twice. So each table is keyed by its record's identity, and `precedence`, which falls with the
-- position in the log, makes the first copy win. Tables are partitioned by the log's time, never
-- by a client's.

-- Loaded from the usage topic's own Avro bytes, so the names are the schema's.
CREATE TABLE IF NOT EXISTS raw_inferences (
    conversation_id String,
    id String,
    episode_id Nullable(String),
    at Nullable(DateTime64(3, 'UTC')),
    user_id Nullable(String),
    scope Nullable(String),
    private Bool,
    attributes Map(String, String),
    checkpoint String,
    policy String,
    source String,
    sampling Tuple(
        temperature Nullable(Float64), top_p Nullable(Float64), top_k Nullable(Int32),
        min_p Nullable(Float64), repetition_penalty Nullable(Float64),
        presence_penalty Nullable(Float64), frequency_penalty Nullable(Float64),
        max_tokens Nullable(Int32), seed Nullable(Int64), stop Array(String)
    ),
    logprobs_mode String,
    untrainable Nullable(String),
    latency_ms Nullable(Float64),
    finish_reason Nullable(String),
    group_id Nullable(String),
    rollout_id Nullable(String),
    arm Nullable(String),
    sequence Nullable(Int32),
    parent_id Nullable(String),
    prefix_length Nullable(Int32),
    prompt_text Nullable(String),
    completion_text Nullable(String),
    completion_tokens Array(Int32),
    logprobs Array(Float64),
    prompt_suffix_tokens Array(Int32),
    prompt_tokens Array(Int32),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (conversation_id, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The usage topic's other events. `body` is the whole event, as JSON.
CREATE TABLE IF NOT EXISTS raw_signals (
    conversation_id String,
    id String,
    type String,
    episode_id Nullable(String),
    user_id Nullable(String),
    scope Nullable(String),
    body String,
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (conversation_id, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- What the scorer made of each event, whole, so that episodes can be priced again from it.
-- `type` is the event's.
CREATE TABLE IF NOT EXISTS raw_observations (
    conversation_id String,
    id String,
    type String,
    episode_id Nullable(String),
    arrived_at DateTime64(3, 'UTC'),
    at DateTime64(3, 'UTC'),
    policy String,
    private Bool,
    refers_to Nullable(String),
    name Nullable(String),
    outcome Nullable(String),
    value Nullable(Float64),
    weight Nullable(Float64),
    scorer_version Nullable(String),
    checkpoint String,
    user_id Nullable(String),
    scope Nullable(String),
    source String,
    group_id Nullable(String),
    rollout_id Nullable(String),
    arm Nullable(String),
    attributes Map(String, String),
    sequence Nullable(Int32),
    latency_ms Nullable(Float64),
    finish_reason Nullable(String),
    reply Nullable(String),
    prompt_length Int64,
    completion_length Int64,
    untrainable Nullable(String),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (conversation_id, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Each definition that a policy has had, from its first use.
CREATE TABLE IF NOT EXISTS raw_definitions (
    policy String,
    reward_version String,
    window_ms Int64,
    max_age_ms Int64,
    minimum Float64,
    on_invalid_call String,
    terms Array(Tuple(
        measure String, weight Float64, missing Float64, scale Nullable(Float64),
        combine Nullable(String), low Nullable(Float64), high Nullable(Float64)
    )),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (policy, reward_version, window_ms, max_age_ms)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Events that were late or orphaned, or whose episode had to be found.
CREATE TABLE IF NOT EXISTS raw_placements (
    conversation_id String,
    id String,
    arrived_at DateTime64(3, 'UTC'),
    episode_id Nullable(String),
    outcome String,
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (conversation_id, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Each revision of each episode's reward.
CREATE TABLE IF NOT EXISTS raw_rewards (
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
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (conversation_id, episode_id, revision)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The checkpoints topic. `body` is the whole event, as JSON.
CREATE TABLE IF NOT EXISTS raw_checkpoint_events (
    type String,
    policy String,
    checkpoint Nullable(String),
    batch_id Nullable(String),
    reason Nullable(String),
    body String,
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (log_time, log_offset)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- `topic`, `partition` and `offset` say where the unreadable record lay.
CREATE TABLE IF NOT EXISTS raw_dead_letters (
    topic String,
    partition Int32,
    offset Int64,
    cause String,
    key Nullable(String),
    bytes_base64 String,
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitNot(bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(log_time)
ORDER BY (topic, partition, offset, cityHash64(bytes_base64))
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Each scope's conventions, and people's marks on them. Of each id, the last record counts.
CREATE TABLE IF NOT EXISTS raw_conventions (
    policy String,
    scope String,
    id String,
    text String,
    language String,
    kind String,
    written String,
    preferred String,
    derived_at DateTime64(3, 'UTC'),
    corrected Int32,
    occasions Int32,
    contradicted Int32,
    users Int32,
    examples Array(Tuple(conversation_id String, episode_id String)),
    shown Int32,
    held_out Int32,
    gain Nullable(Float64),
    gain_low Nullable(Float64),
    gain_high Nullable(Float64),
    retired_at Nullable(DateTime64(3, 'UTC')),
    retired_reason Nullable(String),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (policy, scope, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE TABLE IF NOT EXISTS raw_convention_marks (
    policy String,
    scope String,
    id String,
    action String,
    reason String,
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC'),
    precedence UInt128 MATERIALIZED bitShiftLeft(toUInt128(toUnixTimestamp64Milli(log_time)), 64) + log_offset
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (policy, scope, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE OR REPLACE VIEW conventions (
    policy String COMMENT 'The configured policy.',
    scope String COMMENT 'The scope that it was learned from, and is served to.',
    id String COMMENT 'As in the attributes conventions_shown, conventions_held_out and conventions_pinned.',
    text String COMMENT 'What the model is told.',
    language String COMMENT 'The language of the files that it is for.',
    kind String COMMENT 'tokens, call, quotes, indent, naming, semicolons, trailing_commas or comments.',
    written String COMMENT 'What the assistant wrote.',
    preferred String COMMENT 'What people made of it.',
    derived_at DateTime64(3, 'UTC') COMMENT 'When it was derived. Its credit counts from then.',
    corrected Int32 COMMENT 'The episodes that were corrected so, when it was derived.',
    occasions Int32 COMMENT 'The episodes that could have been.',
    contradicted Int32 COMMENT 'The episodes that were corrected the other way.',
    users Int32 COMMENT 'How many people made the corrections.',
    examples Array(Tuple(conversation_id String, episode_id String)) COMMENT 'A few of the corrected episodes.',
    shown Int32 COMMENT 'The conversations that it was shown in, while it was not pinned.',
    held_out Int32 COMMENT 'The conversations that it was held out of.',
    gain Nullable(Float64) COMMENT 'The mean reward where it was shown, less that where it was held out.',
    gain_low Nullable(Float64) COMMENT 'The low end of a 95% interval that may be read at any time.',
    gain_high Nullable(Float64) COMMENT 'Its high end.',
    retired_at Nullable(DateTime64(3, 'UTC')) COMMENT 'When it was retired. A pin overrides that.',
    retired_reason Nullable(String) COMMENT 'harmful, no_gain or contradicted.',
    status String COMMENT 'active, pinned, retired or deleted. The first two serve.',
    mark_reason Nullable(String) COMMENT 'Why it was last pinned, unpinned or deleted.'
) AS
SELECT
    policy, scope, id, text, language, kind, written, preferred, derived_at, corrected, occasions,
    contradicted, users, examples, shown, held_out, gain, gain_low, gain_high, retired_at, retired_reason,
    multiIf(action = 'delete', 'deleted', action = 'pin', 'pinned', retired_at IS NULL, 'active', 'retired') AS status,
    nullIf(reason, '') AS mark_reason
FROM raw_conventions AS learned FINAL
LEFT JOIN (SELECT policy, scope, id, action, reason FROM raw_convention_marks FINAL) AS marks USING (policy, scope, id);

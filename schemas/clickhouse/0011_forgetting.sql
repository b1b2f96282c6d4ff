-- What `onpolicy forget` was asked to remove, as hashes. One forgetting has several tombstones,
-- which share `subject` and `requested_at`.
CREATE TABLE IF NOT EXISTS raw_tombstones (
    subject String,
    requested_at DateTime64(3, 'UTC'),
    hashes Array(String),
    log_partition Int32,
    log_offset Int64,
    log_time DateTime64(3, 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (subject, requested_at, log_offset)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- How far this warehouse has come with each forgetting. One that has no row here is still to do, so
-- a warehouse that is restored from an older backup does it again.
CREATE TABLE IF NOT EXISTS erasures (
    subject String,
    requested_at DateTime64(3, 'UTC'),
    done Bool,
    failure String,
    noted_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(noted_at)
ORDER BY (subject, requested_at)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

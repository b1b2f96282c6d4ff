-- Stored parts stay as they are, and take this form when they are next merged.
--
-- A token id fills about 18 of its 32 bits, and LZ4 finds little else in tokens. T64 drops the unused
-- bits: a quarter less disk, in half the time. A compact part is one file to fsync, not a hundred.
ALTER TABLE raw_inferences
    MODIFY COLUMN completion_tokens CODEC(T64),
    MODIFY COLUMN prompt_suffix_tokens CODEC(T64),
    MODIFY COLUMN prompt_tokens CODEC(T64);

-- Merging more parts at once rewrites each row less often.
ALTER TABLE raw_inferences
    MODIFY SETTING min_bytes_for_wide_part = 134217728, merge_selector_base = 10, auto_statistics_types = '';

ALTER TABLE raw_signals MODIFY SETTING merge_selector_base = 10, auto_statistics_types = '';

-- Prompts that were sent as a parent's prefix and a suffix.

ALTER TABLE raw_inferences
    ADD COLUMN IF NOT EXISTS text_prefix_bytes Nullable(Int32),
    ADD COLUMN IF NOT EXISTS checksum Nullable(Int32),
    ADD COLUMN IF NOT EXISTS parent_checksum Nullable(Int32),
    ADD COLUMN IF NOT EXISTS prompt_suffix_text Nullable(String);

ALTER TABLE raw_observations
    ADD COLUMN IF NOT EXISTS parent_id Nullable(String),
    ADD COLUMN IF NOT EXISTS prefix_length Nullable(Int32),
    ADD COLUMN IF NOT EXISTS checksum Nullable(Int32),
    ADD COLUMN IF NOT EXISTS parent_checksum Nullable(Int32);

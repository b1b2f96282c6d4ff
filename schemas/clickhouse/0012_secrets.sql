-- Whether a key or a password was redacted from a signal. An inference says so in `untrainable`.
ALTER TABLE raw_observations ADD COLUMN IF NOT EXISTS secret Bool;

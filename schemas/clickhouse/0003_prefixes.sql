-- Prompts that were sent as a parent's prefix and a suffix.

-- The index lets the views below skip rows without a parent, if they spell its expression.
ALTER TABLE raw_inferences
    ADD COLUMN IF NOT EXISTS text_prefix_bytes Nullable(Int32),
    ADD COLUMN IF NOT EXISTS checksum Nullable(Int32),
    ADD COLUMN IF NOT EXISTS parent_checksum Nullable(Int32),
    ADD COLUMN IF NOT EXISTS prompt_suffix_text Nullable(String),
    ADD INDEX IF NOT EXISTS parents length(ifNull(parent_id, '')) TYPE minmax GRANULARITY 1;

ALTER TABLE raw_observations
    ADD COLUMN IF NOT EXISTS parent_id Nullable(String),
    ADD COLUMN IF NOT EXISTS prefix_length Nullable(Int32),
    ADD COLUMN IF NOT EXISTS checksum Nullable(Int32),
    ADD COLUMN IF NOT EXISTS parent_checksum Nullable(Int32);

-- The first copy of each inference, as it was sent.
CREATE OR REPLACE VIEW sent_inferences AS
SELECT
    conversation_id,
    id,
    coalesce(raw.episode_id, id) AS episode_id,
    coalesce(raw.at, log_time) AS at,
    log_time AS arrived_at,
    raw.* EXCEPT (conversation_id, id, episode_id, at, log_partition, log_offset, log_time),
    length(prompt_tokens) + ifNull(prefix_length, 0) + length(prompt_suffix_tokens) AS prompt_length
FROM raw_inferences AS raw FINAL;

-- One row for each episode in which an inference names a parent. Its inferences form trees, and
-- each array lists them depth first. One that no whole prompt leads to has the depth 0.
--
-- A recursive query would take no filter from its reader, so the walk is a fold. No lambda in this
-- file may use an array from outside it: ClickHouse would copy that once for each element.
CREATE OR REPLACE VIEW raw_prompt_trees AS
WITH (items -> arraySort((item, place) -> place, items, walk.3)) AS walked
SELECT
    conversation,
    episode,
    walked(ids) AS nodes,
    walk.4 AS depths,
    walked(token_starts) AS token_starts_at,
    walked(token_pieces) AS tokens,
    walked(text_starts) AS text_starts_at,
    walked(text_pieces) AS texts
FROM (
    WITH
        length(ids) AS size,
        arrayConcat(ids, parent_ids) AS names,
        arraySlice(arrayEnumerateDense(names), size + 1) AS by_id,
        arraySlice(arrayEnumerateDense(names, arrayConcat(checksums, parent_checksums)), size + 1) AS by_checksum,
        -- `waiting` is the depth of each inference whose parent has been visited, and itself not yet.
        (waiting -> indexOf(waiting, greatest(arrayMax(waiting), 1))) AS deepest,
        ((parents, waiting, places, depths, next, depth, place) -> (
            parents,
            arrayMap(
                (node, parent, own) -> toUInt32(multiIf(node = next, 0, parent = next, depth + 1, own)),
                arrayEnumerate(waiting), parents, waiting
            ),
            arrayMap((node, own) -> if(node = next, place, own), arrayEnumerate(places), places),
            arrayPushBack(depths, depth)
        )) AS visit
    SELECT *, arrayFold(
        (state, place) -> visit(state.1, state.2, state.3, state.4, deepest(state.2), arrayMax(state.2), place),
        arrayEnumerate(ids),
        (
            arrayMap((checksum, a, b) -> if(checksum = '', a, b), parent_checksums, by_id, by_checksum),
            arrayMap(parent -> toUInt32(parent = ''), parent_ids),
            arrayMap(node -> toUInt32(size + node), arrayEnumerate(ids)),
            emptyArrayUInt32()
        )
    ) AS walk
    FROM (
        -- Without its prompt, nobody knows where a completion lies. A private one has kept its lengths.
        WITH
            if(private, 0, ifNull(prefix_length, 0)) AS token_start,
            arrayConcat(prompt_tokens, prompt_suffix_tokens) AS sent
        SELECT
            conversation_id AS conversation,
            episode_id AS episode,
            groupArray(id) AS ids,
            groupArray(ifNull(parent_id, '')) AS parent_ids,
            groupArray(ifNull(toString(checksum), '')) AS checksums,
            groupArray(ifNull(toString(parent_checksum), '')) AS parent_checksums,
            groupArray(token_start) AS token_starts,
            groupArray(if(token_start = 0 AND empty(sent), [], arrayConcat(sent, completion_tokens))) AS token_pieces,
            groupArray(if(private, 0, ifNull(text_prefix_bytes, 0))) AS text_starts,
            groupArray(coalesce(prompt_text, prompt_suffix_text, '')) AS text_pieces
        FROM sent_inferences AS raw
        LEFT SEMI JOIN (
            SELECT DISTINCT conversation_id FROM raw_inferences WHERE length(ifNull(parent_id, '')) > 0
        ) AS linked USING (conversation_id)
        GROUP BY conversation_id, episode_id
        HAVING count(parent_id) > 0
        SETTINGS max_bytes_before_external_group_by = 268435456
    )
);

-- What each inference's ancestors give of its prompt. It is too short if one of them lacks its share.
CREATE OR REPLACE VIEW raw_prefixes AS
WITH
    -- Its ancestors are the last of each lesser depth before it.
    arraySlice(depths, 1, place) AS before,
    arrayMap(
        (other, nth) -> nth = 1 AND other <= depth,
        before, arrayReverse(arrayEnumerateUniq(arrayReverse(before)))
    ) AS on_path,
    (items -> arrayFilter((item, is_on) -> is_on, arraySlice(items, 1, place), on_path)) AS along,
    -- An ancestor gives what lies between its own start and the least start below it.
    (numbers -> arrayMap(minus, numbers, arrayCumSumNonNegative(arrayDifference(numbers)))) AS running_least,
    (starts -> arrayReverse(arrayMap(negate, arrayDifference(running_least(arrayReverse(along(starts))))))) AS shares
SELECT
    conversation,
    episode,
    node,
    depth > 0 AS is_reached,
    arrayFlatten(
        arrayMap((piece, share) -> arraySlice(piece, 1, share), along(tokens), shares(token_starts_at))
    ) AS token_prefix,
    arrayStringConcat(
        arrayMap((piece, share) -> substring(piece, 1, share), along(texts), shares(text_starts_at))
    ) AS text_prefix
FROM (
    SELECT *, node, depth, nth_node FROM raw_prompt_trees
    ARRAY JOIN nodes AS node, depths AS depth, arrayEnumerate(nodes) AS nth_node
    SETTINGS max_block_size = 65409
)
-- Each row is about to get a copy of its tree. This cuts the rows into blocks of a few.
ARRAY JOIN [nth_node] AS place
SETTINGS max_block_size = 8;

-- A prompt that cannot be restored is empty, and its text is null. Unlike a join, the subquery is
-- dropped from a query that reads neither.
CREATE OR REPLACE VIEW inferences AS
SELECT * EXCEPT (text_prefix_bytes, checksum, parent_checksum, prompt_suffix_text, prompt_length)
FROM (
    SELECT * FROM sent_inferences WHERE parent_id IS NULL
    UNION ALL
    SELECT linked.* EXCEPT prefix REPLACE (
        multiIf(
            text_prefix_bytes IS NULL, linked.prompt_text,
            prefix.1 AND NOT private AND length(prefix.3) = text_prefix_bytes AND isValidUTF8(prefix.3),
                concat(prefix.3, ifNull(prompt_suffix_text, '')),
            NULL
        ) AS prompt_text,
        if(
            prefix.1 AND NOT private AND length(prefix.2) = prefix_length,
            arrayConcat(prefix.2, prompt_suffix_tokens),
            []
        ) AS prompt_tokens
    )
    FROM (
        SELECT *, (
            SELECT (is_reached, token_prefix, text_prefix) FROM raw_prefixes
            WHERE conversation = sent.conversation_id AND episode = sent.episode_id AND node = sent.id
        ) AS prefix
        FROM (SELECT * FROM sent_inferences WHERE length(ifNull(parent_id, '')) > 0) AS sent
    ) AS linked
);

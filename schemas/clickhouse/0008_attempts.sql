-- Keeps the evaluator's attempts at tasks out of `checkpoint_metrics`, and in `ledger`.
--
-- `superseded` marks the totals that only the ledger counts, so attempts now set it too. What is
-- settled keeps its shape, and stays right: no attempt is older than this migration.
CREATE OR REPLACE VIEW fresh_totals AS
SELECT
    policy, toStartOfMinute(arrived_at) AS minute, checkpoint, status, excluded_reason,
    toBool(ifNull(suggestion_outcome, '') = 'superseded' OR startsWith(ifNull(group_id, ''), 'onpolicy-task-')) AS superseded,
    count() AS episodes,
    min(arrived_at) AS first_arrived_at, max(closed.reward) AS best_reward, min(closed.reward) AS worst_reward,
    sum(closed.reward) AS reward, sum(pow(closed.reward, 2)) AS reward_squares,
    toFloat64(sum(invalid_tool_calls)) AS invalid, sum(pow(invalid_tool_calls, 2)) AS invalid_squares,
    count(edit_persistence) AS with_kept, sum(ifNull(edit_persistence, 0)) AS kept, sum(pow(ifNull(edit_persistence, 0), 2)) AS kept_squares,
    count(dissatisfied) AS with_upset, sum(ifNull(dissatisfied, 0)) AS upset, sum(pow(ifNull(dissatisfied, 0), 2)) AS upset_squares,
    count(latency_ms) AS with_latency, sum(ifNull(latency_ms, 0)) AS latency, sum(pow(ifNull(latency_ms, 0), 2)) AS latency_squares,
    countIf(suggestion_outcome IN ('accepted', 'rejected')) AS shown, countIf(suggestion_outcome = 'accepted') AS accepted
FROM episodes AS closed
GROUP BY policy, minute, checkpoint, status, excluded_reason, superseded;

ALTER TABLE checkpoint_metrics
    MODIFY COMMENT 'One row for each policy and checkpoint, without superseded suggestions and attempts at tasks';

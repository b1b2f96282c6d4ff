# Prometheus rules. They expect each service's /metrics to be scraped under the job "onpolicy".
groups:
  - name: onpolicy
    rules:
      - alert: OnpolicyServiceDown
        expr: up{job="onpolicy"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer.'

      - alert: OnpolicyLogDown
        expr: onpolicy_log_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot reach the log. Gateways answer 503.'

      - alert: OnpolicyDiskFilling
        expr: predict_linear(onpolicy_disk_free_bytes[6h], 24 * 3600) < 0 or onpolicy_disk_free_bytes < 2 ^ 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The disk of {{ $labels.folder }} is nearly full, or will be in a day. Events are then refused.'

      - alert: OnpolicyRecordsExpiredUnread
        expr: onpolicy_alert{kind="records_expired"} == 1
        labels: { severity: critical }
        annotations:
          summary: Records expired before they were read. The dead_letters view names them.

      - alert: OnpolicyPartitionCountChanged
        expr: onpolicy_alert{kind="partition_count_changed"} == 1
        labels: { severity: critical }
        annotations:
          summary: Other producers now send conversations to the wrong partitions. Run onpolicy doctor.

      - alert: OnpolicyLagGrowing
        expr: >-
          sum by (group) (max by (group, topic, partition) (onpolicy_lag_records)) > 10000
          and sum by (group) (deriv(onpolicy_lag_records[10m])) >= 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The {{ $labels.group }} is behind, and is not catching up.'

      - alert: OnpolicyOpenEpisodesHigh
        expr: sum by (instance) (onpolicy_open_episodes) > 500000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Open episodes are held in memory. Send close events, or add rewarders.

      - alert: OnpolicyLateSignals
        expr: >-
          sum(increase(onpolicy_stray_events_total[1h]))
          > 0.05 * sum(increase(onpolicy_rewards_total[1h])) + 10
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Many events are late or orphaned, and earn nothing. A window may be too short.

      - alert: OnpolicyDeadLetters
        expr: sum(increase(onpolicy_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Some records could not be read. The dead_letters view says why.

      - alert: OnpolicyJobFailing
        expr: increase(onpolicy_job_failures_total[5m]) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.task }} keeps failing on {{ $labels.instance }}. Its log says why.'

      - alert: OnpolicyNoLeader
        expr: sum by (service) (onpolicy_leader) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'No {{ $labels.service }} is leading, so no checkpoint can be released.'

      - alert: OnpolicyTrainingFailed
        expr: max by (policy) (onpolicy_training_failed) == 1
        labels: { severity: warning }
        annotations:
          summary: 'The last batch of {{ $labels.policy }} failed or timed out. onpolicy status says why.'

      - alert: OnpolicyReplicaNotReady
        expr: min by (replica) (onpolicy_replica_ready) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.replica }} is down or lacks an adapter. The controller's log says why."

      - alert: OnpolicyServingFallback
        expr: sum by (policy) (increase(onpolicy_fallbacks_total[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The base model answers for {{ $labels.policy }}, since no replica has its adapter.'

      - alert: OnpolicyTrainingHalted
        expr: max by (policy) (onpolicy_held{kind="halted"}) == 1
        labels: { severity: critical }
        annotations:
          summary: 'The monitors halted {{ $labels.policy }}: its reward may be at fault. onpolicy status says why.'

      - alert: OnpolicySignalOutage
        expr: max by (policy) (onpolicy_held{kind="coverage"}) == 1
        labels: { severity: warning }
        annotations:
          summary: 'A signal of {{ $labels.policy }} changed sharply, so nothing is sealed or promoted. onpolicy status says what to do.'

      - alert: OnpolicyPausedLong
        expr: max by (policy) (onpolicy_held{kind="paused"}) == 1
        for: 24h
        labels: { severity: info }
        annotations:
          summary: '{{ $labels.policy }} has been paused for a day.'

      - alert: OnpolicyHoldbackMismatch
        expr: max by (policy) (onpolicy_holdback_mismatch) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The live checkpoint of {{ $labels.policy }} is not watched, since its holdback is not of the assigned size. See onpolicy report.'

      - alert: OnpolicyAwaitingApproval
        expr: max by (policy) (onpolicy_awaiting_approval) == 1
        labels: { severity: info }
        annotations:
          summary: 'The candidate of {{ $labels.policy }} waits for onpolicy promote, or onpolicy rollback.'

      - alert: OnpolicyWebhookFailing
        expr: sum(increase(onpolicy_webhook_attempts_total{outcome!="delivered"}[10m])) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The webhook does not take its events. The controller's log says why.

      - alert: OnpolicyCycleSlow
        expr: >-
          sum by (policy) (increase(onpolicy_cycle_seconds_sum[1d]))
          / sum by (policy) (increase(onpolicy_cycle_seconds_count[1d])) > 6 * 3600
        labels: { severity: warning }
        annotations:
          summary: 'Checkpoints of {{ $labels.policy }} are decided over six hours after their data.'

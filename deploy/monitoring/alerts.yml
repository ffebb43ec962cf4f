# Each alert has an entry of its name in docs/runbook.md.
groups:
  - name: blackjack
    rules:
      - alert: BlackjackDown
        expr: absent(up{job="blackjack"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No process of the service answers, so no table is played."
          runbook: docs/runbook.md#blackjackdown

      - alert: BlackjackPartitionsUnserved
        expr: |
          max by (job) (blackjack_topic_partitions) - sum by (job) (blackjack_partitions{state="serving"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions are not served, and their tables stand still."
          runbook: docs/runbook.md#blackjackpartitionsunserved

      - alert: BlackjackBrokerLost
        expr: blackjack_broker_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from Kafka."
          runbook: docs/runbook.md#blackjackbrokerlost

      - alert: BlackjackStuck
        # With no wait, and for a while after: the liveness probe ends the process in 30 s.
        expr: min_over_time(blackjack_live[5m]) == 0
        labels: {severity: critical}
        annotations:
          summary: "A partition of {{ $labels.instance }} has stopped turning."
          runbook: docs/runbook.md#blackjackstuck

      - alert: BlackjackRestarting
        expr: changes(blackjack_process_start_time_seconds[30m]) >= 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in half an hour."
          runbook: docs/runbook.md#blackjackrestarting

      - alert: BlackjackPartitionFrozen
        expr: blackjack_oldest_open_transaction_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: "An open transaction has frozen a partition of {{ $labels.instance }}."
          runbook: docs/runbook.md#blackjackpartitionfrozen

      - alert: BlackjackNotReady
        expr: blackjack_ready == 0 and blackjack_broker_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a broker, but is still not ready."
          runbook: docs/runbook.md#blackjacknotready

      - alert: BlackjackTableHalted
        expr: blackjack_halted_tables > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tables of {{ $labels.instance }} are halted, and wait for an operator."
          runbook: docs/runbook.md#blackjacktablehalted

      - alert: BlackjackWindowOverdue
        expr: blackjack_oldest_overdue_window_seconds > 15
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A window at {{ $labels.instance }} should have closed {{ $value }} seconds ago."
          runbook: docs/runbook.md#blackjackwindowoverdue

      - alert: BlackjackLagging
        expr: sum by (job, partition) (blackjack_lag_records) > 5000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} is {{ $value }} records behind."
          runbook: docs/runbook.md#blackjacklagging

      - alert: BlackjackSlowAnswers
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le) (rate(blackjack_command_latency_seconds_bucket[5m]))) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One command in 100 waits over a second at {{ $labels.instance }}."
          runbook: docs/runbook.md#blackjackslowanswers

      - alert: BlackjackTransactionsAborting
        expr: |
          increase(blackjack_transactions_total{outcome="aborted"}[10m]) > 5
          or ignoring (outcome) increase(blackjack_partition_failures_total[10m]) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps giving up partitions and restoring them."
          runbook: docs/runbook.md#blackjacktransactionsaborting

      - alert: BlackjackSlowRecovery
        expr: |
          increase(blackjack_recovery_seconds_sum[15m]) / increase(blackjack_recovery_seconds_count[15m]) > 30
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over 30 seconds to restore a partition."
          runbook: docs/runbook.md#blackjackslowrecovery

      - alert: BlackjackDeadLetters
        expr: sum by (job) (increase(blackjack_commands_total{outcome="dead_letter"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records reached no table. Read them with blackjack dead-letters --since 15m."
          runbook: docs/runbook.md#blackjackdeadletters

      - alert: BlackjackManyRefusals
        expr: |
          sum by (job) (rate(blackjack_commands_total{outcome=~"rejected|stale"}[5m]))
            > 0.2 * sum by (job) (rate(blackjack_commands_total[5m]))
          and sum by (job) (rate(blackjack_commands_total{outcome=~"rejected|stale"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of all commands are rejected or stale."
          runbook: docs/runbook.md#blackjackmanyrefusals

      - alert: BlackjackFollowerDown
        # Only one that has run in the last week is missed, since a casino may do without any.
        expr: |
          max by (follower) (max_over_time(blackjack_follower_ready[7d])) >= 0
          unless max by (follower) (blackjack_follower_ready) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.follower }} is running and ready."
          runbook: docs/runbook.md#blackjackfollowerdown

      - alert: BlackjackFollowerLagging
        # The inner test leaves out a replica whose lag is NaN, which would hide the others' lags.
        expr: sum by (follower) (blackjack_follower_lag_records >= 0) > 20000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.follower }} is {{ $value }} records behind."
          runbook: docs/runbook.md#blackjackfollowerlagging

      - alert: BlackjackFollowerLagUnknown
        # A lag that can't be measured is NaN, which is the only value that differs from itself.
        expr: |
          count by (follower) (blackjack_follower_lag_records != blackjack_follower_lag_records)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.follower }} can't tell how far behind it is."
          runbook: docs/runbook.md#blackjackfollowerlagunknown

      - alert: BlackjackCheckpointStale
        expr: blackjack_notary_unsigned_seconds > 120
        labels: {severity: critical}
        annotations:
          summary: "Events have waited {{ $value }} seconds for the notary's signature."
          runbook: docs/runbook.md#blackjackcheckpointstale

      - alert: BlackjackWitnessDown
        expr: blackjack_notary_witness_missing_seconds > 60
        labels: {severity: warning}
        annotations:
          summary: "The witness {{ $labels.witness }} has not cosigned for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#blackjackwitnessdown

      - alert: BlackjackWitnessSeesFork
        expr: blackjack_notary_witness_sees_fork == 1
        labels: {severity: critical}
        annotations:
          summary: "The witness {{ $labels.witness }} has cosigned a longer or a different log."
          runbook: docs/runbook.md#blackjackwitnessseesfork

      - alert: BlackjackMoneyHeld
        # A player at their own table may take five minutes for each decision.
        expr: |
          max by (job) (blackjack_gateway_oldest_debit_seconds{state=~"debiting|held"}) > 3600
        labels: {severity: critical}
        annotations:
          summary: "A debit has waited {{ $value | humanizeDuration }} for its table's result."
          runbook: docs/runbook.md#blackjackmoneyheld

      - alert: BlackjackBetsUnanswered
        # The gateway repeats a withdrawal until the table answers it.
        expr: sum by (job) (increase(blackjack_gateway_withdrawals_total[1m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Players have been debited, and their tables do not answer."
          runbook: docs/runbook.md#blackjackbetsunanswered

      - alert: BlackjackPayoutStuck
        expr: |
          max by (job) (blackjack_gateway_oldest_debit_seconds{state="closing"}) > 120
        labels: {severity: critical}
        annotations:
          summary: "A credit or a rollback has waited {{ $value | humanizeDuration }} for the wallet."
          runbook: docs/runbook.md#blackjackpayoutstuck

      - alert: BlackjackWalletDown
        # A refusal for lack of funds is no failure, and one failure on a quiet night is no outage.
        expr: |
          sum by (job, call) (increase(blackjack_gateway_wallet_calls_total{result="failed"}[2m]))
            > 0.5 * sum by (job, call) (increase(blackjack_gateway_wallet_calls_total[2m]))
          and sum by (job, call) (increase(blackjack_gateway_wallet_calls_total{result="failed"}[2m])) > 3
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Most calls to the wallet's /{{ $labels.call }} fail."
          runbook: docs/runbook.md#blackjackwalletdown

      - alert: BlackjackGatewayTakesNoBets
        expr: blackjack_gateway_taking_bets == 0 unless blackjack_gateway_ledger_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The gateway {{ $labels.instance }} takes no bets."
          runbook: docs/runbook.md#blackjackgatewaytakesnobets

      - alert: BlackjackLedgerAway
        expr: blackjack_gateway_ledger_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The gateway {{ $labels.instance }} can't write to its ledger, so no money moves."
          runbook: docs/runbook.md#blackjackledgeraway

      - alert: BlackjackGatewayPaused
        expr: max by (job) (blackjack_gateway_pauses) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Bets have been paused for two hours."
          runbook: docs/runbook.md#blackjackgatewaypaused

# promtool test rules alerts.test.yml. Each alert is seen quiet first, and then firing.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: one process left is enough, and none is not
    interval: 1m
    input_series:
      - series: up{job="blackjack",instance="a"}
        values: 1 1 0x10
      - series: up{job="blackjack",instance="b"}
        values: 1x4 0x7
    alert_rule_test:
      - {alertname: BlackjackDown, eval_time: 4m, exp_alerts: []}
      - alertname: BlackjackDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No process of the service answers, so no table is played.
              runbook: docs/runbook.md#blackjackdown

  - name: a handover is no alarm, and a lasting gap is
    interval: 1m
    input_series:
      - series: blackjack_topic_partitions{job="blackjack",instance="a"}
        values: 6x12
      - series: blackjack_partitions{job="blackjack",instance="a",state="serving"}
        values: 3 1 3 3 3 1x7
      - series: blackjack_partitions{job="blackjack",instance="a",state="restoring"}
        values: 0 2 0 0 0 2x7
      - series: blackjack_partitions{job="blackjack",instance="b",state="serving"}
        values: 3x12
    alert_rule_test:
      - {alertname: BlackjackPartitionsUnserved, eval_time: 4m, exp_alerts: []}
      - alertname: BlackjackPartitionsUnserved
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: blackjack}
            exp_annotations:
              summary: 2 partitions are not served, and their tables stand still.
              runbook: docs/runbook.md#blackjackpartitionsunserved

  - name: a blip is no alarm
    interval: 1m
    input_series:
      - series: blackjack_broker_up{job="blackjack",instance="a"}
        values: 1 0 1 0x5
    alert_rule_test:
      - {alertname: BlackjackBrokerLost, eval_time: 1m, exp_alerts: []}
      - alertname: BlackjackBrokerLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: blackjack, instance: a}
            exp_annotations:
              summary: a gets no answer from Kafka.
              runbook: docs/runbook.md#blackjackbrokerlost

  - name: a partition stops turning, and its pod is restarted two scrapes later
    interval: 15s
    input_series:
      - series: blackjack_live{job="blackjack",instance="a"}
        values: 1x4 0 0 1x30
    alert_rule_test:
      - {alertname: BlackjackStuck, eval_time: 1m, exp_alerts: []}
      - alertname: BlackjackStuck
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: blackjack, instance: a}
            exp_annotations:
              summary: A partition of a has stopped turning.
              runbook: docs/runbook.md#blackjackstuck
      - {alertname: BlackjackStuck, eval_time: 8m, exp_alerts: []}

  - name: one restart is routine, and two are not
    interval: 1m
    input_series:
      - series: blackjack_process_start_time_seconds{job="blackjack",instance="a"}
        values: 10x4 300x4 600x4
    alert_rule_test:
      - {alertname: BlackjackRestarting, eval_time: 8m, exp_alerts: []}
      - alertname: BlackjackRestarting
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, instance: a}
            exp_annotations:
              summary: a has restarted 2 times in half an hour.
              runbook: docs/runbook.md#blackjackrestarting

  - name: a sender leaves a transaction open
    interval: 1m
    input_series:
      - series: blackjack_oldest_open_transaction_seconds{job="blackjack",instance="a"}
        values: 0 15 75
    alert_rule_test:
      - {alertname: BlackjackPartitionFrozen, eval_time: 1m, exp_alerts: []}
      - alertname: BlackjackPartitionFrozen
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: blackjack, instance: a}
            exp_annotations:
              summary: An open transaction has frozen a partition of a.
              runbook: docs/runbook.md#blackjackpartitionfrozen

  - name: an outage is the other alert's business
    interval: 1m
    input_series:
      - series: blackjack_ready{job="blackjack",instance="a"}
        values: 0x20
      - series: blackjack_broker_up{job="blackjack",instance="a"}
        values: 0x9 1x10
    alert_rule_test:
      - {alertname: BlackjackNotReady, eval_time: 9m, exp_alerts: []}
      - alertname: BlackjackNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, instance: a}
            exp_annotations:
              summary: a has a broker, but is still not ready.
              runbook: docs/runbook.md#blackjacknotready

  - name: at once
    interval: 1m
    input_series:
      - series: blackjack_halted_tables{job="blackjack",instance="a"}
        values: 0 0 2
    alert_rule_test:
      - {alertname: BlackjackTableHalted, eval_time: 1m, exp_alerts: []}
      - alertname: BlackjackTableHalted
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: blackjack, instance: a}
            exp_annotations:
              summary: 2 tables of a are halted, and wait for an operator.
              runbook: docs/runbook.md#blackjacktablehalted

  - name: a few seconds are no alarm
    interval: 1m
    input_series:
      - series: blackjack_oldest_overdue_window_seconds{job="blackjack",instance="a"}
        values: 4 4 4 20 80 140
    alert_rule_test:
      - {alertname: BlackjackWindowOverdue, eval_time: 2m, exp_alerts: []}
      - alertname: BlackjackWindowOverdue
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: blackjack, instance: a}
            exp_annotations:
              summary: A window at a should have closed 140 seconds ago.
              runbook: docs/runbook.md#blackjackwindowoverdue

  - name: a partition's topics count together
    interval: 1m
    input_series:
      - series: blackjack_lag_records{job="blackjack",instance="a",partition="1",topic="bets"}
        values: 3000x9
      - series: blackjack_lag_records{job="blackjack",instance="a",partition="1",topic="actions"}
        values: 0x3 3000x5
      - series: blackjack_lag_records{job="blackjack",instance="a",partition="2",topic="bets"}
        values: 3000x9
    alert_rule_test:
      - {alertname: BlackjackLagging, eval_time: 3m, exp_alerts: []}
      - alertname: BlackjackLagging
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, partition: "1"}
            exp_annotations:
              summary: Partition 1 is 6000 records behind.
              runbook: docs/runbook.md#blackjacklagging

  - name: a tenth of the commands become slow
    interval: 1m
    input_series:
      - series: blackjack_command_latency_seconds_bucket{job="blackjack",instance="a",le="1.0"}
        values: 0+100x10 1090+90x14
      - series: blackjack_command_latency_seconds_bucket{job="blackjack",instance="a",le="2.5"}
        values: 0+100x25
      - series: blackjack_command_latency_seconds_bucket{job="blackjack",instance="a",le="+Inf"}
        values: 0+100x25
    alert_rule_test:
      - {alertname: BlackjackSlowAnswers, eval_time: 10m, exp_alerts: []}
      - alertname: BlackjackSlowAnswers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, instance: a}
            exp_annotations:
              summary: One command in 100 waits over a second at a.
              runbook: docs/runbook.md#blackjackslowanswers

  - name: a handover's aborts are no alarm
    interval: 1m
    input_series:
      - series: blackjack_transactions_total{job="blackjack",instance="a",outcome="aborted"}
        values: 0 3x14 5+2x15
      - series: blackjack_transactions_total{job="blackjack",instance="a",outcome="committed"}
        values: 0+500x30
      - series: blackjack_partition_failures_total{job="blackjack",instance="a"}
        values: 0 3x14 5+2x15
    alert_rule_test:
      - {alertname: BlackjackTransactionsAborting, eval_time: 12m, exp_alerts: []}
      - alertname: BlackjackTransactionsAborting
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, instance: a, outcome: aborted}
            exp_annotations:
              summary: a keeps giving up partitions and restoring them.
              runbook: docs/runbook.md#blackjacktransactionsaborting

  - name: failures outside a transaction count too
    interval: 1m
    input_series:
      - series: blackjack_transactions_total{job="blackjack",instance="a",outcome="aborted"}
        values: 0x30
      - series: blackjack_partition_failures_total{job="blackjack",instance="a"}
        values: 0x15 2+2x15
    alert_rule_test:
      - {alertname: BlackjackTransactionsAborting, eval_time: 12m, exp_alerts: []}
      - alertname: BlackjackTransactionsAborting
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, instance: a}
            exp_annotations:
              summary: a keeps giving up partitions and restoring them.
              runbook: docs/runbook.md#blackjacktransactionsaborting

  - name: a quick restore, then a slow one
    interval: 1m
    input_series:
      - series: blackjack_recovery_seconds_sum{job="blackjack",instance="a"}
        values: 0 1x4 121x4
      - series: blackjack_recovery_seconds_count{job="blackjack",instance="a"}
        values: 0 1x4 2x4
    alert_rule_test:
      - {alertname: BlackjackSlowRecovery, eval_time: 4m, exp_alerts: []}
      - alertname: BlackjackSlowRecovery
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack, instance: a}
            exp_annotations:
              summary: a takes over 30 seconds to restore a partition.
              runbook: docs/runbook.md#blackjackslowrecovery

  - name: a single one
    interval: 1m
    input_series:
      - series: blackjack_commands_total{job="blackjack",instance="a",type="unknown",outcome="dead_letter"}
        values: 0x4 1x4
      - series: blackjack_commands_total{job="blackjack",instance="a",type="hit",outcome="accepted"}
        values: 0+9x9
    alert_rule_test:
      - {alertname: BlackjackDeadLetters, eval_time: 4m, exp_alerts: []}
      - alertname: BlackjackDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack}
            exp_annotations:
              summary: Records reached no table. Read them with blackjack dead-letters --since 15m.
              runbook: docs/runbook.md#blackjackdeadletters

  - name: a twentieth is usual, and half is not
    interval: 1m
    input_series:
      - series: blackjack_commands_total{job="blackjack",instance="a",type="hit",outcome="accepted"}
        values: 0+2400x40
      - series: blackjack_commands_total{job="blackjack",instance="a",type="hit",outcome="stale"}
        values: 0+120x20 4800+2400x19
    alert_rule_test:
      - {alertname: BlackjackManyRefusals, eval_time: 19m, exp_alerts: []}
      - alertname: BlackjackManyRefusals
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: warning, job: blackjack}
            exp_annotations:
              summary: Over a fifth of all commands are rejected or stale.
              runbook: docs/runbook.md#blackjackmanyrefusals

  - name: one ready replica of a follower is enough, and one that has exited is missed
    interval: 1m
    input_series:
      - series: blackjack_follower_ready{follower="api",instance="a"}
        values: 0x20
      - series: blackjack_follower_ready{follower="api",instance="b"}
        values: 1x20
      - series: blackjack_follower_ready{follower="archive",instance="c"}
        values: 1x5 stale
    alert_rule_test:
      - {alertname: BlackjackFollowerDown, eval_time: 8m, exp_alerts: []}
      - alertname: BlackjackFollowerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, follower: archive}
            exp_annotations:
              summary: No archive is running and ready.
              runbook: docs/runbook.md#blackjackfollowerdown

  - name: the lags of a follower's replicas add up
    interval: 1m
    input_series:
      - series: blackjack_follower_lag_records{follower="api",instance="a"}
        values: 15000x10
      - series: blackjack_follower_lag_records{follower="api",instance="b"}
        values: 0x4 15000x5
      - series: blackjack_follower_lag_records{follower="api",instance="c"}
        values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN
    alert_rule_test:
      - {alertname: BlackjackFollowerLagging, eval_time: 4m, exp_alerts: []}
      - alertname: BlackjackFollowerLagging
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, follower: api}
            exp_annotations:
              summary: The api is 30000 records behind.
              runbook: docs/runbook.md#blackjackfollowerlagging

  - name: a lag that can't be measured is reported, though the follower is ready
    interval: 1m
    input_series:
      - series: blackjack_follower_lag_records{follower="api",instance="a"}
        values: 0 0 NaN NaN NaN NaN NaN NaN NaN NaN
      - series: blackjack_follower_lag_records{follower="notary",instance="b"}
        values: 0x9
    alert_rule_test:
      - {alertname: BlackjackFollowerLagUnknown, eval_time: 5m, exp_alerts: []}
      - alertname: BlackjackFollowerLagUnknown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, follower: api}
            exp_annotations:
              summary: The api can't tell how far behind it is.
              runbook: docs/runbook.md#blackjackfollowerlagunknown

  - name: a checkpoint is stale only while events wait for it
    interval: 1m
    input_series:
      - series: blackjack_notary_unsigned_seconds{instance="a"}
        values: 0x5 60 120 180
    alert_rule_test:
      - {alertname: BlackjackCheckpointStale, eval_time: 6m, exp_alerts: []}
      - alertname: BlackjackCheckpointStale
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Events have waited 180 seconds for the notary's signature.
              runbook: docs/runbook.md#blackjackcheckpointstale

  - name: a witness's restart is quiet, and its outage is not taken for a fork
    interval: 1m
    input_series:
      - series: blackjack_notary_witness_missing_seconds{instance="a",witness="one.example"}
        values: 0 5 0 0 30 90 150 0
      - series: blackjack_notary_witness_missing_seconds{instance="a",witness="two.example"}
        values: 0x7
      - series: blackjack_notary_witness_sees_fork{instance="a",witness="one.example"}
        values: 0x7
    alert_rule_test:
      - {alertname: BlackjackWitnessDown, eval_time: 1m, exp_alerts: []}
      - {alertname: BlackjackWitnessDown, eval_time: 7m, exp_alerts: []}
      - {alertname: BlackjackWitnessSeesFork, eval_time: 6m, exp_alerts: []}
      - alertname: BlackjackWitnessDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, witness: one.example}
            exp_annotations:
              summary: The witness one.example has not cosigned for 1m 30s.
              runbook: docs/runbook.md#blackjackwitnessdown

  - name: a witness that refuses the log as inconsistent is reported at once
    interval: 1m
    input_series:
      - series: blackjack_notary_witness_sees_fork{instance="a",witness="one.example"}
        values: 0 0 1
    alert_rule_test:
      - {alertname: BlackjackWitnessSeesFork, eval_time: 1m, exp_alerts: []}
      - alertname: BlackjackWitnessSeesFork
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, witness: one.example}
            exp_annotations:
              summary: The witness one.example has cosigned a longer or a different log.
              runbook: docs/runbook.md#blackjackwitnessseesfork

  - name: a long round is quiet, and a replica without its ledger hides no old debit
    interval: 1m
    input_series:
      - series: blackjack_gateway_oldest_debit_seconds{job="g",instance="a",state="held"}
        values: 0+60x70
      - series: blackjack_gateway_oldest_debit_seconds{job="g",instance="b",state="held"}
        values: _x59 NaN NaN NaN NaN
    alert_rule_test:
      - {alertname: BlackjackMoneyHeld, eval_time: 59m, exp_alerts: []}
      - {alertname: BlackjackPayoutStuck, eval_time: 62m, exp_alerts: []}
      - alertname: BlackjackMoneyHeld
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: critical, job: g}
            exp_annotations:
              summary: A debit has waited 1h 2m 0s for its table's result.
              runbook: docs/runbook.md#blackjackmoneyheld

  - name: one withdrawal is quiet, and one that is repeated is not
    interval: 15s
    input_series:
      - series: blackjack_gateway_withdrawals_total{job="g"}
        values: 0 1x39 2+1x40
    alert_rule_test:
      - {alertname: BlackjackBetsUnanswered, eval_time: 5m, exp_alerts: []}
      - alertname: BlackjackBetsUnanswered
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: g}
            exp_annotations:
              summary: Players have been debited, and their tables do not answer.
              runbook: docs/runbook.md#blackjackbetsunanswered

  - name: a credit that the wallet does not take
    interval: 1m
    input_series:
      - series: blackjack_gateway_oldest_debit_seconds{job="g",state="closing"}
        values: 0 1 0 0+60x5
    alert_rule_test:
      - {alertname: BlackjackPayoutStuck, eval_time: 5m, exp_alerts: []}
      - alertname: BlackjackPayoutStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: g}
            exp_annotations:
              summary: A credit or a rollback has waited 3m 0s for the wallet.
              runbook: docs/runbook.md#blackjackpayoutstuck

  - name: debits that fail are an outage, but refusals and one lost balance are not
    interval: 1m
    input_series:
      - series: blackjack_gateway_wallet_calls_total{job="g",call="debit",result="done"}
        values: 0+10x5 50x10
      - series: blackjack_gateway_wallet_calls_total{job="g",call="debit",result="refused"}
        values: 0+90x5 450x10
      - series: blackjack_gateway_wallet_calls_total{job="g",call="debit",result="failed"}
        values: 0+5x5 125+100x10
      - series: blackjack_gateway_wallet_calls_total{job="g",call="balance",result="done"}
        values: 0x16
      - series: blackjack_gateway_wallet_calls_total{job="g",call="balance",result="failed"}
        values: 0x7 1x8
    alert_rule_test:
      - {alertname: BlackjackWalletDown, eval_time: 5m, exp_alerts: []}
      - alertname: BlackjackWalletDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: g, call: debit}
            exp_annotations:
              summary: Most calls to the wallet's /debit fail.
              runbook: docs/runbook.md#blackjackwalletdown

  - name: each replica that takes no bets is named once, and a restart is quiet
    interval: 1m
    input_series:
      - series: blackjack_gateway_taking_bets{instance="a"}
        values: 1 0 1 1 0x6
      - series: blackjack_gateway_ledger_up{instance="a"}
        values: 1x10
      - series: blackjack_gateway_taking_bets{instance="b"}
        values: 1x3 0x6
      - series: blackjack_gateway_ledger_up{instance="b"}
        values: 1x3 0x6
    alert_rule_test:
      - {alertname: BlackjackGatewayTakesNoBets, eval_time: 3m, exp_alerts: []}
      - {alertname: BlackjackLedgerAway, eval_time: 4m, exp_alerts: []}
      - alertname: BlackjackGatewayTakesNoBets
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The gateway a takes no bets.
              runbook: docs/runbook.md#blackjackgatewaytakesnobets
      - alertname: BlackjackLedgerAway
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations:
              summary: The gateway b can't write to its ledger, so no money moves.
              runbook: docs/runbook.md#blackjackledgeraway

  - name: a pause that was forgotten
    interval: 1m
    input_series:
      - series: blackjack_gateway_pauses{job="g"}
        values: 0 1x130
    alert_rule_test:
      - {alertname: BlackjackGatewayPaused, eval_time: 60m, exp_alerts: []}
      - alertname: BlackjackGatewayPaused
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: warning, job: g}
            exp_annotations:
              summary: Bets have been paused for two hours.
              runbook: docs/runbook.md#blackjackgatewaypaused

  - name: the gateway's two followers are watched apart
    interval: 1m
    input_series:
      - series: blackjack_follower_ready{follower="gateway",instance="a"}
        values: 1x10
      - series: blackjack_follower_ready{follower="gateway-ledger",instance="a"}
        values: 1 0x9
      - series: blackjack_follower_lag_records{follower="gateway",instance="a"}
        values: 30000x10
      - series: blackjack_follower_lag_records{follower="gateway-ledger",instance="a"}
        values: 0 NaN NaN NaN NaN NaN NaN NaN NaN NaN
    alert_rule_test:
      - alertname: BlackjackFollowerDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, follower: gateway-ledger}
            exp_annotations:
              summary: No gateway-ledger is running and ready.
              runbook: docs/runbook.md#blackjackfollowerdown
      - alertname: BlackjackFollowerLagUnknown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, follower: gateway-ledger}
            exp_annotations:
              summary: The gateway-ledger can't tell how far behind it is.
              runbook: docs/runbook.md#blackjackfollowerlagunknown
      - alertname: BlackjackFollowerLagging
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, follower: gateway}
            exp_annotations:
              summary: The gateway is 30000 records behind.
              runbook: docs/runbook.md#blackjackfollowerlagging

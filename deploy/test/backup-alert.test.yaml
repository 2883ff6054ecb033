# check.sh renders the PrometheusRule's groups into rules.yaml.
rule_files: [rules.yaml]
evaluation_interval: 1h
tests:
  - name: a backup that has never succeeded is late 26 hours after the install
    interval: 1h
    input_series:
      - series: kube_cronjob_created{namespace="default", cronjob="lockstep-backup"}
        values: 0x60
    promql_expr_test:
      - expr: count(ALERTS{alertname="LockstepBackupLate"})
        eval_time: 25h
        exp_samples: []
      - expr: count(ALERTS{alertname="LockstepBackupLate"})
        eval_time: 27h
        exp_samples: [{labels: "{}", value: 1}]

  - name: otherwise it is late 26 hours after the last success
    interval: 1h
    input_series:
      - series: kube_cronjob_created{namespace="default", cronjob="lockstep-backup"}
        values: 0x60
      - series: kube_cronjob_status_last_successful_time{namespace="default", cronjob="lockstep-backup"}
        values: _x23 86400x36
    promql_expr_test:
      - expr: count(ALERTS{alertname="LockstepBackupLate"})
        eval_time: 49h
        exp_samples: []
      - expr: count(ALERTS{alertname="LockstepBackupLate"})
        eval_time: 51h
        exp_samples: [{labels: "{}", value: 1}]

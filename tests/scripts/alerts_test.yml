# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For `promtool test rules`. Each rule has a series that must fire it, and a near one that must not.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="tensortap",instance="ill"}', values: 0x60 }
      - { series: 'up{job="tensortap",instance="well"}', values: 1x60 }
      - { series: 'tensortap_events_total{instance="ill"}', values: 0+1000x60 }
      - { series: 'tensortap_events_total{instance="well"}', values: 0+1000x60 }
      - { series: 'tensortap_lost_events_total{instance="ill"}', values: 0+20x60 }
      - { series: 'tensortap_lost_events_total{instance="well"}', values: 0+5x60 }
      - { series: 'tensortap_samples_total{instance="ill"}', values: 0+1000x60 }
      - { series: 'tensortap_samples_total{instance="well"}', values: 0+1000x60 }
      - { series: 'tensortap_lost_samples_total{instance="ill"}', values: 0+200x60 }
      - { series: 'tensortap_lost_samples_total{instance="well"}', values: 0+50x60 }
      - { series: 'tensortap_traced_seconds_total{instance="only sampled"}', values: 0+60x60 }
      - { series: 'tensortap_overhead_seconds_total{instance="ill"}', values: 0+0.9x60 }
      - { series: 'tensortap_overhead_seconds_total{instance="well"}', values: 0+0.4x60 }
      - { series: 'tensortap_overhead_budget_ratio{instance="ill"}', values: 0.01x60 }
      - { series: 'tensortap_overhead_budget_ratio{instance="well"}', values: 0.01x60 }
      - { series: 'tensortap_unlisted_processes{instance="ill"}', values: 3x60 }
      - { series: 'tensortap_unlisted_processes{instance="well"}', values: 0x60 }
      - { series: 'tensortap_seen_seconds_total{instance="ill"}', values: 0+60x60 }
      - { series: 'tensortap_seen_seconds_total{instance="well"}', values: 0+60x60 }
      - { series: 'tensortap_coverage_info{instance="well",field="total_frees",status="exact"}', values: 1x60 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{alertname="TensortapDown",instance="ill"}', value: 1 }
          - { labels: '{alertname="TensortapLosingEvents",instance="ill"}', value: 1 }
          - { labels: '{alertname="TensortapLosingSamples",instance="ill"}', value: 1 }
          - { labels: '{alertname="TensortapOverBudget",instance="ill"}', value: 1 }
          - { labels: '{alertname="TensortapCannotProbe",instance="ill"}', value: 1 }
          - { labels: '{alertname="TensortapTooManyProcesses",instance="ill"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'tensortap_double_frees_total{pid="lately"}', values: 0x54 1x5 }
      - { series: 'tensortap_double_frees_total{pid="at once"}', values: _x55 1x5 }
      - { series: 'tensortap_double_frees_total{pid="long ago"}', values: 0x5 1x54 }
      - { series: 'tensortap_failed_allocations_total{pid="lately"}', values: 0x54 1x5 }
      - { series: 'tensortap_failed_allocations_total{pid="at once"}', values: _x55 1x5 }
      - { series: 'tensortap_failed_allocations_total{pid="never"}', values: _x55 0x5 }
      - { series: 'tensortap_failed_allocations_total{pid="retried",tier="segment"}', values: 0x54 1x5 }
      - { series: 'tensortap_failed_allocations_total{pid="pooled",tier="request"}', values: 0x54 1x5 }
      - { series: 'tensortap_failed_allocations_total{pid="bare",tier="segment"}', values: 0x54 1x5 }
      - { series: 'tensortap_frees_total{pid="retried",tier="request"}', values: 0+1x60 }
      - { series: 'tensortap_frees_total{pid="pooled",tier="request"}', values: 0+1x60 }
    promql_expr_test:
      - expr: count by (alertname, pid) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - { labels: '{alertname="InferenceDoubleFree",pid="lately"}', value: 1 }
          - { labels: '{alertname="InferenceDoubleFree",pid="at once"}', value: 1 }
          - { labels: '{alertname="InferenceAllocationFailed",pid="lately"}', value: 1 }
          - { labels: '{alertname="InferenceAllocationFailed",pid="at once"}', value: 1 }
          - { labels: '{alertname="InferenceAllocationFailed",pid="pooled"}', value: 1 }
          - { labels: '{alertname="InferenceAllocationFailed",pid="bare"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'tensortap_anonymous_memory_bytes{pid="leaks"}', values: 1000+10x240 }
      - { series: 'tensortap_anonymous_memory_bytes{pid="warmed up"}', values: 0+100x30 3000x210 }
      - { series: 'tensortap_memory_limit_bytes{pid="leaks"}', values: 4000x240 }
      - { series: 'tensortap_memory_limit_bytes{pid="warmed up"}', values: 4000x240 }
      - { series: 'tensortap_traced_seconds_total{pid="leaks"}', values: 0+60x240 }
      - { series: 'tensortap_traced_seconds_total{pid="warmed up"}', values: 0+60x240 }
      - { series: 'tensortap_allocator_used_bytes{pid="leaks"}', values: 1000+10x240 }
      - { series: 'tensortap_allocator_used_bytes{pid="warmed up"}', values: 0+100x30 3000x210 }
    promql_expr_test:
      - expr: count by (alertname, pid) (count_over_time(ALERTS{alertname=~"Inference.*",alertstate="firing"}[4h]))
        eval_time: 240m
        exp_samples:
          - { labels: '{alertname="InferenceMemoryWillReachLimit",pid="leaks"}', value: 1 }
          - { labels: '{alertname="InferenceDeviceMemoryGrowing",pid="leaks"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'tensortap_memory_until_limit_seconds{pid="leaks"}', values: 6000-60x90 }
      - { series: 'tensortap_memory_until_limit_seconds{pid="drips"}', values: 90000-60x90 }
      - { series: 'tensortap_memory_until_limit_seconds{pid="loads"}', values: 60x12 stale }
      - { series: 'tensortap_traced_seconds_total{pid="leaks"}', values: 0+60x90 }
      - { series: 'tensortap_traced_seconds_total{pid="drips"}', values: 0+60x90 }
      - { series: 'tensortap_traced_seconds_total{pid="loads"}', values: 0+60x90 }
      - { series: 'tensortap_swapped_memory_bytes{pid="squeezed"}', values: 0+10x90 }
      - { series: 'tensortap_swapped_memory_bytes{pid="has cold pages"}', values: 900x90 }
      - { series: 'tensortap_resident_memory_bytes{pid="squeezed"}', values: 1000x90 }
      - { series: 'tensortap_resident_memory_bytes{pid="has cold pages"}', values: 1000x90 }
    promql_expr_test:
      - expr: count by (alertname, pid) (count_over_time(ALERTS{alertname=~"Inference.*",alertstate="firing"}[2h]))
        eval_time: 90m
        exp_samples:
          - { labels: '{alertname="InferenceMemoryRunningOut",pid="leaks"}', value: 1 }
          - { labels: '{alertname="InferenceSwapping",pid="squeezed"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'tensortap_thread_seconds_total{pid="starved",state="running"}', values: 0+30x60 }
      - { series: 'tensortap_thread_seconds_total{pid="starved",state="runnable"}', values: 0+30x60 }
      - { series: 'tensortap_thread_seconds_total{pid="starved",state="blocked"}', values: 0+600x60 }
      - { series: 'tensortap_thread_seconds_total{pid="throttled",state="running"}', values: 0+45x60 }
      - { series: 'tensortap_thread_seconds_total{pid="throttled",state="throttled"}', values: 0+15x60 }
      - { series: 'tensortap_thread_seconds_total{pid="contended",state="running"}', values: 0+60x60 }
      - { series: 'tensortap_thread_seconds_total{pid="contended",state="gil"}', values: 0+60x60 }
      - { series: 'tensortap_thread_seconds_total{pid="saturated",state="running"}', values: 0+100x60 }
      - { series: 'tensortap_thread_seconds_total{pid="saturated",state="runnable"}', values: 0+15x60 }
      - { series: 'tensortap_thread_seconds_total{pid="saturated",state="throttled"}', values: 0+7x60 }
      - { series: 'tensortap_thread_seconds_total{pid="saturated",state="gil"}', values: 0+15x60 }
      - { series: 'tensortap_thread_seconds_total{pid="idle",state="running"}', values: 0+0.1x60 }
      - { series: 'tensortap_thread_seconds_total{pid="idle",state="runnable"}', values: 0+1x60 }
      - { series: 'tensortap_thread_seconds_total{pid="idle",state="throttled"}', values: 0+1x60 }
      - { series: 'tensortap_thread_seconds_total{pid="idle",state="gil"}', values: 0+1x60 }
    promql_expr_test:
      - expr: count by (alertname, pid) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{alertname="InferenceStarvedOfCpu",pid="starved"}', value: 1 }
          - { labels: '{alertname="InferenceThrottled",pid="throttled"}', value: 1 }
          - { labels: '{alertname="InferenceGilContention",pid="contended"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'tensortap_sampled_compile_seconds_total{pid="recompiles"}', values: 0+3x90 }
      - { series: 'tensortap_sampled_compile_seconds_total{pid="warms up"}', values: 0+60x30 1800x60 }
      - { series: 'tensortap_sampled_compile_seconds_total{pid="once more"}', values: 0x50 60 120x39 }
      - { series: 'tensortap_traced_seconds_total{pid="recompiles"}', values: 0+60x90 }
      - { series: 'tensortap_traced_seconds_total{pid="warms up"}', values: 0+60x90 }
      - { series: 'tensortap_traced_seconds_total{pid="once more"}', values: 0+60x90 }
    promql_expr_test:
      - expr: count by (alertname, pid) (count_over_time(ALERTS{alertname=~"Inference.*",alertstate="firing"}[2h]))
        eval_time: 90m
        exp_samples:
          - { labels: '{alertname="InferenceKeepsCompiling",pid="recompiles"}', value: 1 }

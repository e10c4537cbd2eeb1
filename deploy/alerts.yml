# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Alert rules for Prometheus. The first assumes that the scrape job is named tensortap.
groups:
  - name: tensortap
    rules:
      - alert: TensortapDown
        expr: up{job="tensortap"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "tensortap on {{ $labels.instance }} cannot be scraped"

      - alert: TensortapLosingEvents
        expr: |
          rate(tensortap_lost_events_total[5m])
            / (rate(tensortap_events_total[5m]) + rate(tensortap_lost_events_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "tensortap on {{ $labels.instance }} loses events; raise --ring-size"

      - alert: TensortapLosingSamples
        expr: |
          rate(tensortap_lost_samples_total[5m])
            / (rate(tensortap_samples_total[5m]) + rate(tensortap_lost_samples_total[5m])) > 0.1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "tensortap on {{ $labels.instance }} loses samples; lower --sample-rate, or give it more CPU"

      - alert: TensortapOverBudget
        expr: rate(tensortap_overhead_seconds_total[15m]) > tensortap_overhead_budget_ratio
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "tensortap on {{ $labels.instance }} costs more than its budget"

      - alert: TensortapCannotProbe
        expr: |
          tensortap_seen_seconds_total unless ignoring (field, status) tensortap_coverage_info
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "Nothing is probed in {{ $labels.process }}; run tensortap doctor -p {{ $labels.pid }}"

      - alert: TensortapTooManyProcesses
        expr: tensortap_unlisted_processes > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Some processes on {{ $labels.instance }} have no metrics"

  - name: inference
    rules:
      # These three compare a wait with all the time in which threads had work, and pass over a
      # process that waits for less than a tenth of one thread's time.
      - alert: InferenceStarvedOfCpu
        expr: |
          (sum without (state) (rate(tensortap_thread_seconds_total{state="runnable"}[5m])) > 0.1)
            / sum without (state) (rate(tensortap_thread_seconds_total{state=~"running|runnable|throttled|gil"}[5m])) > 0.3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} (pid {{ $labels.pid }}) waits for a CPU for {{ $value | humanizePercentage }} of its busy time"

      - alert: InferenceThrottled
        expr: |
          (sum without (state) (rate(tensortap_thread_seconds_total{state="throttled"}[5m])) > 0.1)
            / sum without (state) (rate(tensortap_thread_seconds_total{state=~"running|runnable|throttled|gil"}[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} (pid {{ $labels.pid }}) is held back by its CPU quota for {{ $value | humanizePercentage }} of its busy time"

      - alert: InferenceGilContention
        expr: |
          (sum without (state) (rate(tensortap_thread_seconds_total{state="gil"}[5m])) > 0.1)
            / sum without (state) (rate(tensortap_thread_seconds_total{state=~"running|runnable|throttled|gil"}[5m])) > 0.3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} (pid {{ $labels.pid }}) waits for the GIL for {{ $value | humanizePercentage }} of its busy time"

      # Samples see the compiler in a budget's pauses too. A warm-up of half an hour is left out.
      - alert: InferenceKeepsCompiling
        expr: |
          rate(tensortap_sampled_compile_seconds_total[10m]) > 0.01
            and tensortap_traced_seconds_total > 1800
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} compiles for {{ $value | humanizePercentage }} of the time; run tensortap record -d 60s -p {{ $labels.pid }}"

      # The second half catches one that came before the series was first scraped.
      - alert: InferenceDoubleFree
        expr: |
          increase(tensortap_double_frees_total[15m]) > 0
            or (tensortap_double_frees_total > 0 unless tensortap_double_frees_total offset 15m)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.process }} (pid {{ $labels.pid }}) has freed a block twice"

      # A pool that is refused a segment tries again, so where there is one, its requests tell.
      - alert: InferenceAllocationFailed
        expr: |
          (increase(tensortap_failed_allocations_total[15m]) > 0
            or (tensortap_failed_allocations_total > 0
              unless tensortap_failed_allocations_total offset 15m))
          unless label_replace(tensortap_frees_total{tier="request"}, "tier", "segment", "", "")
        labels:
          severity: warning
        annotations:
          summary: "An allocation has failed in {{ $labels.process }} (pid {{ $labels.pid }})"

      # A process's first hour is left out, since that holds the loading of its model.
      - alert: InferenceMemoryWillReachLimit
        expr: |
          predict_linear(tensortap_anonymous_memory_bytes[30m], 4 * 3600) > tensortap_memory_limit_bytes
            and tensortap_traced_seconds_total > 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} (pid {{ $labels.pid }}) will reach its memory limit within 4 hours"

      # This one counts all the traced workers under one limit, their shared memory too, and takes
      # the host's memory for the limit where there is no other. Loading a model is left out.
      - alert: InferenceMemoryRunningOut
        expr: tensortap_memory_until_limit_seconds < 1800 and tensortap_traced_seconds_total > 600
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.process }} will be out of memory in {{ $value | humanizeDuration }}; run tensortap record --heap -d 10s -p {{ $labels.pid }}"

      # What was swapped out long ago and is never needed does no harm.
      - alert: InferenceSwapping
        expr: |
          tensortap_swapped_memory_bytes - tensortap_swapped_memory_bytes offset 1h
            > 0.1 * tensortap_resident_memory_bytes
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.process }} (pid {{ $labels.pid }}) has had {{ $value | humanize1024 }}B swapped out within an hour"

      # The floor of each hour, so that what is merely in flight does not count.
      - alert: InferenceDeviceMemoryGrowing
        expr: |
          min_over_time(tensortap_allocator_used_bytes[1h])
              > 1.05 * min_over_time(tensortap_allocator_used_bytes[1h] offset 1h)
            and min_over_time(tensortap_allocator_used_bytes[1h] offset 1h)
              > 1.05 * min_over_time(tensortap_allocator_used_bytes[1h] offset 2h)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The tensors of {{ $labels.process }} (pid {{ $labels.pid }}) have grown for hours"

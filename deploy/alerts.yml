# Prometheus rules for Vettai. They expect the scrape job to be named `vettai`.
# Every process reports the same figures from the database, so those are taken with max or min.
# docs/runbook.md has an entry under each rule's name.
groups:
  - name: vettai
    rules:
      - alert: VettaiDown
        expr: up{job="vettai"} == 0 or absent(up{job="vettai"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Vettai cannot be scraped at {{ $labels.instance }}: the process, its database or the key is gone"

      - alert: VettaiNeedsPersonNow
        expr: max by (kind) (vettai_alerts{kind=~"wallet_paused|unexplained_outflow|books_differ|outflow_limit"}) > 0
        labels: {severity: page}
        annotations:
          summary: "Money may be at risk: see the runbook under {{ $labels.kind }}"

      - alert: VettaiNeedsPerson
        expr: max by (kind) (vettai_alerts{kind!~"wallet_paused|unexplained_outflow|books_differ|outflow_limit"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "An alert is open: see the runbook under {{ $labels.kind }}"

      - alert: VettaiWalletNotReady
        expr: max by (wallet) (vettai_wallet_ready) == 0 unless max by (wallet) (vettai_wallet_paused) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The wallet {{ $labels.wallet }} cannot pay"

      - alert: VettaiSignerUnsteady
        expr: max by (wallet) (delta(vettai_wallet_epoch[15m])) > 10
        labels: {severity: ticket}
        annotations:
          summary: "The signer of {{ $labels.wallet }} keeps starting again"

      - alert: VettaiPayoutsSlow
        expr: max by (wallet, asset) (vettai_queue_oldest_seconds{status=~"queued|sending"}) > 3600
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "A payout of {{ $labels.asset }} has been owed for {{ $value | humanizeDuration }}"

      - alert: VettaiPayoutsFailing
        expr: max(delta(vettai_payouts{status="failed"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Payouts have failed in the last 15 minutes"

      - alert: VettaiRunwayShort
        expr: >-
          min by (wallet, asset, purpose) (vettai_wallet_runway_seconds) < 3 * 86400
          unless on (wallet) vettai_wallet_paused == 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.asset }} for {{ $labels.purpose }} in {{ $labels.wallet }} lasts {{ $value | humanizeDuration }}"

      - alert: VettaiActorRestarting
        expr: increase(vettai_actor_restarts_total[15m]) > 3
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.actor }} keeps crashing at {{ $labels.instance }}"

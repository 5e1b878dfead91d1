# The collector holds a finding until it has been clean for clear_after, so these need no delay of
# their own. A silenced finding has severity info, and fires nothing. With two collectors, `max by`
# keeps each alert single. One failed scrape makes every series vanish, which `keep_firing_for`
# (Prometheus 2.42) rides out.
groups:
  - name: ibmedic
    rules:
      - alert: IbmedicCritical
        expr: >-
          max by (code, subject, host)
          (ibmedic_finding{job="ibmedic-collector", severity="critical"})
        keep_firing_for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.subject }}"
          description: "`ibmedic report` gives the evidence and what to do."

      - alert: IbmedicWarning
        expr: >-
          max by (code, subject, host)
          (ibmedic_finding{job="ibmedic-collector", severity="warning"})
        for: 10m
        keep_firing_for: 3m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.subject }}"
          description: "`ibmedic report` gives the evidence and what to do."

      - alert: IbmedicDrainCapReached
        expr: max(increase(ibmedic_drains_refused_total[15m])) > 0
        keep_firing_for: 3m
        labels:
          severity: critical
        annotations:
          summary: "Bad hosts are being left in service, since the cap on drains is reached"
          description: "Many hosts at once point at a switch or the subnet manager."

      - alert: IbmedicCollectorDown
        expr: up{job="ibmedic-collector"} == 0 or ibmedic_report_age_seconds > 60
        for: 2m
        keep_firing_for: 3m
        labels:
          severity: warning
        annotations:
          summary: "The collector on {{ $labels.instance }} does not answer, or is stuck"

      - alert: IbmedicNoEvidence
        expr: ibmedic_evidence_fresh{job="ibmedic-collector"} == 0 and ibmedic_paused == 0
        for: 5m
        keep_firing_for: 3m
        labels:
          severity: warning
        annotations:
          summary: "The collector on {{ $labels.instance }} gets no probe results"
          description: "The fabric's health is unknown. Check the agents and the cluster key."

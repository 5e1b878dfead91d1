// The replies that the page reads. docs/openapi.json says what the fields mean.
declare namespace Api {
  type Severity = "info" | "warning" | "critical";
  type Verdict = "ok" | "unknown" | "warning" | "critical";

  interface Status {
    version: string;
    time: number;
    report_age_seconds: number;
    topology_version: string;
  }
  interface End {
    name: string;
    host?: string;
    device?: string;
    guid?: string;
    port?: number;
    lid?: number;
    address?: string;
    label?: string;
    place?: string;
    cable_label?: string;
  }
  interface Silence {
    name: string;
    device?: string;
    port?: number;
    from?: number;
    until: number;
    reason: string;
    by?: string;
    allow_jobs?: boolean;
  }
  interface Subject extends Partial<End> {
    kind: "host" | "link" | "switch" | "pair" | "fabric" | "job";
    ends?: End[];
    hosts?: string[];
  }
  interface Finding {
    code: string;
    severity: Severity;
    subject: Subject;
    alternatives: Subject[];
    summary: string;
    action: string;
    evidence: string[];
    cut_off_hosts?: string[];
    since?: number;
    clearing?: boolean;
    unchecked?: boolean;
    id?: string;
    fabric?: string;
    silenced?: Severity;
    jobs?: {id: string, user: string}[];
  }
  interface Report {
    status: Verdict;
    bad_hosts: string[];
    affected_hosts: string[];
    hosts_to_avoid: string[];
    bad_links: Subject[];
    findings: Finding[];
    scope: string;
    notes: string[];
    result?: "pass" | "fail";
    silences?: Silence[];
    planned_silences?: Silence[];
    paused_until?: number;
    pause_reason?: string;
    load?: Record<"rounds" | "seconds" | "ports" | "ports_loaded" | "trunks" | "trunks_loaded" | "median_gbps", number>;
    cabling?: { matched: number } & Record<"miswired" | "missing" | "unplanned", { planned?: End[]; found?: End[] }[]>;
  }
  interface AgentPort {
    device: string;
    port: number;
    in_use: boolean;
    guid?: string;
    lid?: number;
    ip?: string;
  }
  interface Topology {
    version: string;
    nodes: (End & { kind: string; description?: string; fabric?: string })[];
    links: { ends: (Partial<End> & { node: number })[]; rate?: string }[];
    agents: { host: string; ports: AgentPort[] }[];
  }
  interface Port extends AgentPort {
    state: string;
    link_layer: string;
    gbps: number;
    mtu: number;
    traits: Record<string, string>;
    speed?: Speed;
    pings: { sent: number; lost: number; corrupt: number; min_rtt_us: number };
  }
  interface Speed {
    days: { time: number; gbps?: number }[];
  }
  type Series = Record<"raw" | "sending", number[][]>;
  interface Gauge {
    values: number[];
  }
  interface CableEnd extends End {
    serial?: string;
    fec?: string;
    module?: { vendor?: string; part?: string; temperature_c?: Gauge; receive_dbm?: Gauge; transmit_dbm?: Gauge };
    bit_error_rates?: Record<string, number>;
  }
  interface Cable {
    ends: CableEnd[];
    state: string;
    since?: number;
    fabric?: string;
    rate?: string;
  }
  interface Part {
    cables: Cable[];
    jobs?: { id: string; user: string }[];
  }
  interface Way {
    hops: Cable[];
    note?: string;
  }
  interface Path {
    rails: { from: End; to: End; there: Way; back: Way }[];
    notes: string[];
  }
  interface Top {
    rows: { subject: Subject; summary: string; figures: Record<string, number> }[];
    notes: string[];
  }
  interface Host {
    status: Verdict;
    agent: string;
    version: string;
    drained: boolean;
    ports: Port[];
  }
  type Cell = [from: number, to: number, sent: number, lost: number, rtt_us: number];
  interface Heat {
    by: "host" | "hosts" | "leaf";
    seconds: number;
    rows: End[];
    cells: Cell[];
  }
  interface PortCounters {
    guid: string;
    port: number;
    totals: Record<string, number>;
    damaged?: number;
    discarded?: number;
    retrained?: number;
  }
  interface Counters {
    seconds: number;
    ports: PortCounters[];
  }
  interface Event {
    began: number;
    ended?: number;
    worst: Severity;
    finding: Finding;
    changes: { time: number; severity: Severity; state: string; summary: string }[];
  }
  interface Events {
    time: number;
    since: number;
    events: Event[];
    more: boolean;
    offenders: { subject: Subject; times: number; seconds: number; last: number; codes: string[] }[];
    growth: { port: string; counter: string; amount: number }[];
  }
}

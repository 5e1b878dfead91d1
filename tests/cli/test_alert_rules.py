"""The shipped alert rules, as Prometheus evaluates them."""

import json
import subprocess

from tests.cli.program import ROOT


def test_one_failed_scrape_resolves_no_alert(tmp_path):
    def series(severity):
        labels = f'job="ibmedic-collector", severity="{severity}", code="c", subject="s", host="h"'
        return {"series": f"ibmedic_finding{{{labels}}}", "values": "1x14 stale 1x4 stale _x10"}

    def firing(minute, count):
        samples = [{"labels": "{}", "value": count}] if count else []
        expression = 'count(ALERTS{alertstate="firing"})'
        return {"expr": expression, "eval_time": f"{minute}m", "exp_samples": samples}

    test = {
        "interval": "1m",
        "input_series": [series("critical"), series("warning")],
        "promql_expr_test": [firing(14, 2), firing(15, 2), firing(16, 2), firing(26, 0)],
    }
    rules = [str(ROOT / "config/prometheus/rules.yml")]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": rules, "tests": [test]}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], check=True)

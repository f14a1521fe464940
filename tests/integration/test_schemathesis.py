"""Requests generated from our own OpenAPI file. No worker runs, so no job contacts any host."""

import os
import subprocess
import sys

from portal.accounts.tokens import ApiToken
from portal.jobs.models import Batch
from syncs.runs.submit import submit
from tests.exports.making import start
from tests.site.setup import COMMAND, add_plan, make_user

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
CONFIG = """
[parameters]
run_id = {run.pk}
batch_id = {run.batch_id}
plan_id = {plan.pk}
export_id = {export.pk}
"""


def test_no_request_is_a_server_error_and_replies_match_the_schema(regions, start_server, tmp_path):
    user, plan = make_user("Administrator"), add_plan()
    run, export = submit([plan.request()], COMMAND, Batch())[0], start(user)
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(run=run, plan=plan, export=export))
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run"),
        f"{start_server('web').url}/api/v1/openapi.json",
        *("--header", f"Authorization: Bearer {ApiToken.issue(user)}", "--checks", CHECKS),
        *("--seed=1", f"--max-examples={os.environ.get('API_EXAMPLES', 5)}", "--max-redirects=0"),
        *("--phases=coverage,fuzzing", "--suppress-health-check=all", "--generation-database=none"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

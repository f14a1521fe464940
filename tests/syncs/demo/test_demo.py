import subprocess

from tests.site.server import Server, transship
from tests.support.programs import require
from tests.support.waiting import wait_for


def test_the_demo_runs_a_real_sync_apart_from_real_data(tmp_path):
    demo, real = tmp_path / "demo", tmp_path / "real.sqlite3"
    (setting := tmp_path / "data-dir").write_text(str(tmp_path / "real"))
    variables = {"DATABASE_URL": f"sqlite:///{real}", "TRANSSHIP_DATA_DIR_FILE": setting}
    with Server(tmp_path / "log", ["demo", "--folder", demo], variables) as server:
        server.wait_to_say(
            r"admin, operator, auditor, viewer, developer, approver\. Their password: \S{12}"
        )
        token = transship("token", "viewer", TRANSSHIP_DATA_DIR=demo).stdout.strip()
        watched = f"runs/{server.api(token, 'runs?plan=shop+1.4+to+west')[1]['results'][0]['id']}"
        wait_for(lambda: server.api(token, watched)[1]["finished_at"])
        [drifted] = server.api(token, "tags?state=changed")[1]["results"]
        assert drifted["reference"] == "oci:south/pay/2.0/web:2.0.0"
        assert all(
            each["previous_digest"] for each in server.api(token, "runs/2/images")[1]["results"]
        )
        assert server.api(token, watched)[1]["images"] == {
            "copied": 8,
            "unchanged": 0,
            "failed": 0,
        }
        approver = transship("token", "approver", TRANSSHIP_DATA_DIR=demo).stdout.strip()
        asked = "runs/" + str(server.api(token, "runs?actor=developer")[1]["results"][0]["id"])
        wait_for(lambda: server.api(token, asked)[1]["approvals"])
        assert server.api(approver, f"{asked}/approve", {})[0] == 200
        wait_for(lambda: server.api(token, asked)[1]["status"] == "succeeded")
    assert not real.exists()
    copy = f"oci:{demo}/layouts/west/shop/1.4/api:1.4.1"
    skopeo = [require("skopeo"), "--insecure-policy", "copy", copy, f"dir:{tmp_path}/api"]
    subprocess.run(skopeo, check=True, capture_output=True)


def test_it_refuses_a_folder_of_real_data(tmp_path):
    (tmp_path / "transship.sqlite3").touch()
    result = transship("demo", "--folder", tmp_path)
    assert (result.returncode, "not the demo's" in result.stderr) == (1, True)

"""Whatever a child prints, on either stream, is kept and blocks nothing."""

from types import SimpleNamespace

import pytest

from portal.jobs.output import MAX_LINE_LENGTH, OutputBuffer
from tests.portal.jobs.scripts import submit_script
from tests.site.setup import output_of, worked

pytestmark = pytest.mark.django_db


def run_script(script, **fields):
    return worked(submit_script(script, **fields))


def test_both_streams_may_overflow_their_pipes():
    run = run_script("""
        for n in range(3000): print("e" * 99, n, file=sys.stderr)
        for n in range(3000): print("o" * 99, n)
    """)
    assert run.status == "succeeded"
    errors = run.lines.filter(level="stderr").order_by("number")
    assert [line.text for line in errors] == [f"{'e' * 99} {n}" for n in range(3000)]
    assert run.lines.filter(text__startswith="ooo").count() == 3000
    assert run.line_count == run.lines.count() == run.lines.latest("number").number


def test_a_job_larger_than_a_pipe_arrives_whole():
    run = run_script(f"print(len({'x' * 1_000_000!r}))")
    assert "1000000" in output_of(run)


def test_any_bytes_become_text():
    run = run_script(r"""
        os.write(1, b"bad \xff\xfe nul \x00\r\n")
        os.write(1, "上海".encode()[:4]); time.sleep(0.05); os.write(1, "上海\n".encode()[4:])
        say("log", text="lone \ud800")
        print('{"event": 7}\n{"half', flush=True)
        os.write(2, b"no newline")
    """)
    expected = ["bad �� nul �", "上海", "lone �", '{"event": 7}', '{"half', "no newline"]
    assert set(expected) <= set(output_of(run))
    assert run.status == "succeeded"


def test_an_endless_line_is_cut_and_marked():
    run = run_script("print('x' * 50_000)")
    assert "x" * MAX_LINE_LENGTH + " [cut: 40000 more characters]" in output_of(run)


def test_exit_0_without_the_closing_event_is_a_failure():
    run = run_script("os._exit(0)")
    assert run.status == "failed"
    assert "before it had finished" in run.message


def test_a_crash_gives_its_last_words():
    run = run_script("raise MemoryError('no room')")
    assert (run.status, run.attempts) == ("failed", 1)
    assert run.message.endswith("MemoryError: no room")


def test_a_timeout_ends_even_a_child_that_ignores_sigterm():
    run = run_script("import signal; signal.signal(15, signal.SIG_IGN); time.sleep(600)", timeout=1)
    assert (run.status, run.message) == ("failed", "Timed out after 1 s.")


def test_what_the_child_leaves_running_does_not_hold_the_run_open():
    assert run_script("os.system('sleep 600 &')").status == "succeeded"


def test_a_checkpoint_is_answered():
    run = run_script("""
        answers = []
        pipe.on_stored = answers.append
        say("checkpoint", n=3)
        while not answers: time.sleep(0.01)
        print("answered", answers)
    """)
    assert "answered [3]" in output_of(run)


def test_a_fault_in_the_portal_fails_the_run_and_frees_its_slot():
    run = run_script("say('checkpoint')")
    assert (run.status, run.queue_entry) == ("failed", None)
    assert "KeyError" in run.message


def test_the_rate_follows_the_clock_and_falls_when_nothing_moves(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("portal.jobs.output.time", clock)
    run = submit_script()
    output, rates = OutputBuffer(run), {}
    for now, done in ((0, 0), (0.25, 4000), (2, None), (4, None), (8, None)):
        if done is not None:
            output.add("stdout", b'{"event": "progress", "bytes_done": %d}' % done)
        output.refresh_rate()
        output.store(run)
        rates[now] = run.progress["rate"]
    assert rates == {0: 0, 0.25: 0, 2: 2000, 4: 1000, 8: 0}

"""`tierup call`."""

import json

import pytest

from support import dex
from tierup._cli import main


@pytest.fixture
def call(capsys):
    def run(method, *arguments):
        status = main(["call", str(dex.BUILT / "app.dex"), method, *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (
            ["app.App.everything", "true", "0xff", "é", "-0x10s", "0xdeadbeef", "-5L", "1.5", "-1e3", "007"],
            "true -1 233 -16 -559038737 -5 1.5 -1000.0 007\n",
        ),
        (["Lapp/App;->xor([BI)[B", "00ff10", "1"], "01fe11\n"),
        (["app.App.xor", "[0, -1, 255]", "0"], "00ffff\n"),
        (["app.App.pair", "[1, 2]", '["a", null]'], "[[1, 2], [2]]\n"),
        (["app.App.overloaded(II)I", "0", "0"], "2\n"),
        (["app.App.greet", "--", "--you"], "hello --you\n"),
        (["app.App.device", "-Dandroid.os.Build.VERSION.SDK_INT=21"], "unknown 21\n"),
        (["app.App.units", "0x61", "0xd800"], "a\\ud800\n"),
        (["app.App.spin", "false"], ""),
    ],
)
def test_arguments_and_results_follow_the_signature(call, arguments, output):
    assert call(*arguments)[:2] == (0, output)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["app.App.divide", "1", "0"], "java.lang.ArithmeticException: / by zero\n\tat app.App.divide(App.java:"),
        (["app.App.divide", "1"], "takes 2 arguments, not 1"),
        (["app.App.divide", "1", "0x100000000"], "argument 2 must be of type int, not '0x100000000'"),
        (["app.App.xor", "xyz", "1"], "argument 1 must be of type byte[] (in hexadecimal)"),
        (["app.App.overloaded", "1"], "app.App.overloaded(II)I"),
        (["app.App.spin", "true", "--timeout", "0.1"], "tierup: "),
    ],
)
def test_failures_name_their_cause(call, arguments, complaint):
    status, output, errors = call(*arguments)
    assert (status, output) == (1, "")
    assert complaint in errors


def test_a_batch_answers_every_line(call, tmp_path):
    (lines := tmp_path / "calls.jsonl").write_bytes(b'\xef\xbb\xbf[6, 3]\r\n\r\n[1, 0]\n[1.5, 1]\noops\n["-0x8", 2]')
    status, output, _ = call("app.App.divide", "--batch", lines)
    records = list(map(json.loads, output.splitlines()))
    assert status == 1
    assert [record.get("result") for record in records] == [2, None, None, None, -4]
    assert records[1] == {"args": [1, 0], "error": "java.lang.ArithmeticException: / by zero"}
    assert records[3]["error"].startswith("line 5: ")


def test_what_the_method_prints_stays_out_of_the_results(call, tmp_path):
    (lines := tmp_path / "calls.jsonl").write_text("[97, 55296]\n")
    assert call("app.App.units", "--batch", lines) == (0, '{"args": [97, 55296], "result": "a\\ud800"}\n', "noise\n")

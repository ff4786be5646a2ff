"""Printed commands, which users copy into their own shell."""

import sys

import pytest

from sparring.core.shell import quoted


@pytest.mark.parametrize(
    ("platform", "argument", "expected"),
    [
        ("linux", "runs/a", "runs/a"),
        ("linux", "runs/my run", "'runs/my run'"),
        ("win32", r"C:\runs\a-1", r"C:\runs\a-1"),
        ("win32", r"runs\my run", r'"runs\my run"'),
        ("win32", r"runs\a&b", r'"runs\a&b"'),
        ("win32", "a,b", '"a,b"'),
    ],
)
def test_arguments_are_quoted_for_the_system_s_shell(platform, argument, expected, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        found = quoted(argument)
    assert found == expected

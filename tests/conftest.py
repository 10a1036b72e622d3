"""What all tests share. It makes skips plain to ctest, and forbids them on request."""

import pytest

SKIPPED = 77


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    unfailed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if unfailed and outcomes.get("skipped"):
        forbidden = session.config.getoption("--no-skips")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED if forbidden else SKIPPED

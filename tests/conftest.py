import pytest

pytest_plugins = ["tests.support.fixtures", "tests.site.fixtures"]

NEED_THE_PACKAGE_INDEX = ("test_installed.py", "test_upgrade.py")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="treat a skipped test as a failure")
    parser.addoption("--full-chaos", action="store_true", help="the chaos test at its full size")
    parser.addoption(
        "--installed",
        action="store_true",
        help="also test installing and upgrading the project, which needs the package index",
    )
    parser.addoption("--integration", action="store_true", help="also run tests/integration")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "integration" and not config.getoption("--integration")) or None


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--installed"):
        items[:] = [item for item in items if item.path.name not in NEED_THE_PACKAGE_INDEX]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Not allowed here. {report.longrepr[-1]}"
    return report

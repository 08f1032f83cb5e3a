import os
from pathlib import Path

import pytest
from hypothesis import settings

# scikit-learn's array API checks need this before SciPy is imported.
os.environ.setdefault("SCIPY_ARRAY_API", "1")
# An interpreted kernel rounds differently, and its compiler process would outlive the tests.
os.environ.setdefault("SPARSEFACE_DEFER_COMPILATION", "0")

pytest_plugins = [
    "tests.support.networks",
    "tests.support.inference_cache",
    "tests.support.galleries",
]

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DIRECTORY = Path(os.environ.get("SPARSEFACE_SHARED", Path(__file__).parents[2] / "shared"))


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip", action="store_true", help="report a skipped test as a failure"
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome = "failed"
        report.longrepr = f"--fail-on-skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_directory():
    """The directory of research data and models, which the project may not redistribute."""
    if not (SHARED_DIRECTORY / "data").is_dir():
        pytest.skip("needs the research data sets: set SPARSEFACE_SHARED to their directory")
    return SHARED_DIRECTORY

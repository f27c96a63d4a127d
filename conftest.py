"""What the tests and the lessons' checks share."""

import os
import shutil
import tempfile
from importlib.util import find_spec

import pytest


def pytest_configure(config):
    # Lessons are not given fixtures, and no test may touch the user's own cluster.
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    os.environ["SHUFFLELAB_HOME"] = home.name


def pytest_collectstart(collector):
    # Every figure is also in text/plain, which is compared; the HTML has measured times too.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "application/vnd.jupyter.widget-view+json")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    lacking = not (find_spec("pyspark") and shutil.which("javac"))
    for item in items:
        if item.get_closest_marker("jvm") or item.path.name == "16-java-and-spark.ipynb":
            item.add_marker(pytest.mark.slow)
            if lacking:
                item.add_marker(pytest.mark.skip(reason="needs the java extra and a JDK"))

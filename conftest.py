"""What the tests and the lessons' checks share."""

import os
import tempfile


def pytest_configure(config):
    # Lessons are not given fixtures, and no test may touch the user's own cluster.
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    os.environ["SHUFFLELAB_HOME"] = home.name


def pytest_collectstart(collector):
    # Every figure is also in text/plain, which is compared; the HTML has measured times too.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "application/vnd.jupyter.widget-view+json")

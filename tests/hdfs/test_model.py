"""Random file operations and node faults, against a dict."""

import posixpath
import random
from contextlib import suppress

import pytest

from shufflelab import ShufflelabError

NODES = [f"node{number}" for number in range(1, 7)]
DIRECTORY = None


class Model:
    """Each operation says whether it is legal, and applies itself to `tree` if it is."""

    def __init__(self):
        self.tree = {"/": DIRECTORY}

    def is_file(self, path):
        return self.tree.get(path) is not None

    def below(self, path):
        return [one for one in self.tree if (one + "/").startswith(path + "/")]

    def mkdir(self, path):
        if path in self.tree:
            return not self.is_file(path)
        return self.mkdir(posixpath.dirname(path)) and not self.tree.setdefault(path, DIRECTORY)

    def write(self, path, data):
        legal = self.tree.get(path, b"") is not DIRECTORY and self.mkdir(posixpath.dirname(path))
        if legal:
            self.tree[path] = data
        return legal

    def remove(self, path):
        return bool([self.tree.pop(one) for one in self.below(path)])

    def rename(self, source, target):
        if source not in self.tree or target in self.tree or target.startswith(source + "/"):
            return False
        if legal := self.mkdir(posixpath.dirname(target)):
            self.tree |= {
                target + one[len(source) :]: self.tree.pop(one) for one in self.below(source)
            }
        return legal


def change_a_file(cluster, model, rng):
    hdfs, data = cluster.hdfs, rng.randbytes(rng.choice([0, 1, 64, 65, 200]))
    path, other = (
        "/" + "/".join(rng.choices(["a", "a0", "é *"], k=rng.randint(1, 3))) for _ in "12"
    )
    old, size = model.tree.get(path) or b"", rng.randint(0, 130)

    def append():
        with hdfs.open(path, "ab") as file:
            file.write(data)

    def fits():
        return model.is_file(path) and size <= len(old)

    real, modelled = rng.choice(
        [
            *[(lambda: hdfs.pipe_file(path, data), lambda: model.write(path, data))] * 3,
            (append, lambda: model.write(path, old + data)),
            (lambda: hdfs.truncate(path, size), lambda: fits() and model.write(path, old[:size])),
            (lambda: hdfs.makedirs(path, exist_ok=True), lambda: model.mkdir(path)),
            (lambda: hdfs.namenode.delete(path, recursive=True), lambda: model.remove(path)),
            (lambda: hdfs.namenode.rename(path, other), lambda: model.rename(path, other)),
            (
                lambda: hdfs.namenode.set_replication(path, 3 + size % 2),
                lambda: model.is_file(path),
            ),
        ]
    )
    if modelled():
        real()
    else:
        with pytest.raises(OSError):
            real()


def disturb(cluster, model, rng):
    """At most two faults at once, which three replicas must survive."""
    for node in NODES:
        cluster.start(node)
        cluster.recommission(node)
    cluster.scan()
    files = [path for path, data in model.tree.items() if data]
    for node in rng.sample(NODES, 2):
        match rng.choice(["kill", "kill", "corrupt", "decommission", "balance"]):
            case "kill":
                cluster.kill(node)
            case "corrupt" if files:
                with suppress(ShufflelabError):
                    cluster.corrupt(rng.choice(files), node=node)
            case "decommission":
                cluster.decommission(node)
            case _:
                cluster.parts.lifecycle.balance()
        cluster.advance(rng.choice([0, 40, 700]))


def contents(hdfs, root):
    return {
        posixpath.join("/", inode.path[len(root) :]): (
            DIRECTORY if inode.is_directory else hdfs.cat_file(inode.path)
        )
        for inode in hdfs.namenode.tree(root)
    }


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 40))]
)
def test_hdfs_agrees_with_a_dict(make_cluster, seed):
    cluster, model, rng = make_cluster(block_size=64, seed=seed), Model(), random.Random(seed)
    home, snapshots = cluster.parts.home.path, {}
    cluster.command(["hdfs", "dfsadmin", "-allowSnapshot", "/"])
    for round_number in range(15):
        disturb(cluster, model, rng)
        for _ in range(10):
            change_a_file(cluster, model, rng)
        assert contents(cluster.hdfs, "/") == model.tree
        if rng.random() < 0.2:
            cluster.command(["hdfs", "dfs", "-createSnapshot", "/", f"s{round_number}"])
            snapshots[f"s{round_number}"] = dict(model.tree)
        if rng.random() < 0.2:
            cluster.close()
            cluster = make_cluster(home=home, block_size=64, seed=seed)
    for name, tree in snapshots.items():
        assert contents(cluster.hdfs, f"/.snapshot/{name}") == tree
        cluster.command(["hdfs", "dfs", "-deleteSnapshot", "/", name])
    assert "is HEALTHY" in cluster.command(["hdfs", "fsck", "/"]).stdout
    cluster.hdfs.rm(cluster.hdfs.ls("/"), recursive=True)
    assert not list(home.rglob("blk_*"))

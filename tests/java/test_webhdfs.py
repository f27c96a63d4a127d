"""The WebHDFS server, through fsspec's client and plain HTTP."""

import http.client
import json
import socket
import threading
import time
from urllib.parse import quote

import fsspec
import pytest

pytest.importorskip("cheroot")
requests = pytest.importorskip("requests")


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(block_size=1024)


@pytest.fixture
def server(cluster):
    return cluster.webhdfs()


@pytest.fixture
def client(server):
    return fsspec.filesystem("webhdfs", host=server.host, port=server.port, token=server.token)


@pytest.fixture
def ask(server):
    def ask(method, path, op, data=None, headers=None, **parameters):
        parameters = {"op": op, "delegation": server.token} | parameters
        return requests.request(
            method, server.url + path, params=parameters, data=data, headers=headers, timeout=30
        )

    return ask


def exception_of(reply):
    return reply.status_code, reply.json()["RemoteException"]["exception"]


def test_fsspec_writes_appends_reads_and_lists(cluster, client, ask):
    path, data = "/d/café a+b%41;=.bin", bytes(range(256)) * 700
    client.pipe_file(path, data)
    assert ask("POST", quote(path), "APPEND", b"end").status_code == 200
    assert cluster.hdfs.cat_file(path) == client.cat_file(path) == data + b"end"
    assert cluster.webhdfs().traffic == {"read": len(data) + 3, "written": len(data) + 3}
    assert client.cat_file(path, 1000, 70_000) == data[1000:70_000]
    assert client.ls("/d") == [path]
    assert client.content_summary("/d")["spaceConsumed"] == 3 * (len(data) + 3)
    assert int(client.ukey(path)["bytes"][-32:], 16) == cluster.hdfs.checksum(path)
    assert client.home_directory() == "/user/ana"
    with pytest.raises(FileNotFoundError, match="File does not exist: /absent"):
        client.info("/absent")


def test_fsspec_changes_metadata(cluster, client):
    cluster.hdfs.pipe("/f", b"data")
    client.chmod("/f", "600")
    client.chown("/f", "bob", "staff")
    client.set_replication("/f", 2)
    client.mv("/f", "/g")
    info = client.info("/g")
    assert (info["permission"], info["owner"], info["group"]) == ("600", "bob", "staff")
    assert len(cluster.hdfs.blocks("/g")) == 2
    client.rm("/g")
    assert cluster.hdfs.ls("/") == []


def test_block_locations_are_the_clusters(cluster, ask):
    cluster.hdfs.pipe("/f", b"x" * 3000)
    reply = ask("GET", "/f", "GETFILEBLOCKLOCATIONS", offset=1024, length=1024)
    [block] = reply.json()["BlockLocations"]["BlockLocation"]
    assert (block["offset"], block["length"]) == (1024, 1024)
    assert set(block["hosts"]) == set(cluster.hdfs.blocks("/f").query("block == 1").node)
    assert reply.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize(
    ("source", "target", "lands_at"),
    [
        ("/a", "/c", "/c"),
        ("/a", "/d", "/d/a"),
        ("/a", "/b", None),
        ("/a", "/absent/a", None),
        ("/absent", "/c", None),
        ("/d", "/d/e", None),
    ],
)
def test_rename_never_overwrites(cluster, ask, source, target, lands_at):
    cluster.hdfs.pipe({"/a": b"a", "/b": b"b", "/d/x": b"x"})
    assert ask("PUT", source, "RENAME", destination=target).json() == {"boolean": bool(lands_at)}
    assert cluster.hdfs.cat([lands_at or "/a", "/b"]) == {lands_at or "/a": b"a", "/b": b"b"}


def test_refusals_have_hadoops_exceptions(cluster, ask):
    cluster.hdfs.pipe("/d/f", b"old")
    cluster.hdfs.chmod("/d/f", 0o600)
    bad = (400, "IllegalArgumentException")
    assert exception_of(ask("PUT", "/d/f", "CREATE", b"new")) == (403, "FileAlreadyExistsException")
    assert exception_of(ask("DELETE", "/d", "DELETE")) == (403, "IOException")
    assert exception_of(ask("GET", "/d", "DELETE", recursive="true")) == bad
    assert exception_of(ask("GET", "/d/f", "OPEN", offset="-1")) == bad
    assert exception_of(ask("POST", "/d/f", "TRUNCATE")) == bad
    as_bob = ask("GET", "/d/f", "OPEN", **{"user.name": "bob"})
    assert exception_of(as_bob) == (403, "AccessControlException")
    assert ask("DELETE", "/", "DELETE", recursive="true").json() == {"boolean": False}
    assert cluster.hdfs.cat("/d/f") == b"old"


def test_nothing_is_served_without_the_secret_or_to_a_page(cluster, make_cluster, server, ask):
    cluster.hdfs.pipe("/f", b"private")
    for wrong in (
        {"delegation": None},
        {"delegation": ""},
        {"delegation": "AAAA"},
        {"delegation": "é"},
        {"delegation": make_cluster().webhdfs().token},
        {"headers": {"Origin": "http://page.invalid"}},
        {"headers": {"Host": f"page.invalid:{server.port}"}},
    ):
        for method, op in (("GET", "OPEN"), ("PUT", "CREATE"), ("DELETE", "DELETE")):
            reply = ask(method, "/f", op, overwrite="true", **wrong)
            assert exception_of(reply) == (401, "SecurityException")
    assert cluster.hdfs.cat("/f") == b"private"
    assert server._server.socket.getsockname()[0] == "127.0.0.1"
    assert server.token not in repr(server)


@pytest.mark.parametrize(
    ("framing", "part"),
    [
        ("Content-Length: 10", b"half"),
        ("Transfer-Encoding: chunked", b"4\r\nhalf\r\n"),
        ("Transfer-Encoding: chunked", b"a\r\nhalf"),
    ],
)
def test_an_upload_that_is_cut_short_changes_nothing(cluster, server, framing, part):
    cluster.hdfs.pipe("/f", b"old")
    target = f"/webhdfs/v1/f?op=CREATE&overwrite=true&data=true&delegation={server.token}"
    head = f"PUT {target} HTTP/1.1\r\nHost: {server.host}:{server.port}\r\n{framing}\r\n\r\n"
    with socket.create_connection((server.host, server.port), 30) as connection:
        connection.sendall(head.encode() + part)
        connection.shutdown(socket.SHUT_WR)
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        assert "RemoteException" in json.load(reply)
    assert cluster.hdfs.cat("/f") == b"old"


def test_closing_the_cluster_stops_the_server_and_its_threads(make_cluster):
    before, cluster = set(threading.enumerate()), make_cluster()
    server = cluster.webhdfs()
    with socket.create_connection((server.host, server.port)) as idle:
        idle.sendall(b"GET /")
        time.sleep(0.2)
        started = set(threading.enumerate()) - before
        cluster.close()
        for thread in started:
            thread.join(30)
    assert started
    assert not any(thread.is_alive() for thread in started)

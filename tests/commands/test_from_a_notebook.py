import pytest

from shufflelab import ShufflelabError


def test_cluster_verbs(notebook):
    notebook.run("cluster.hdfs.pipe('2024', b'a\\n')")
    notebook.run("%cluster kill node2\n%cluster advance 630\n%cluster corrupt 2024")
    notebook.run("%cluster scheduler capacity default=60 other=40")
    notebook.run("nodes = %cluster nodes\nevents = %cluster events")
    assert notebook.names["nodes"]["state"].tolist().count("dead") == 1
    assert [event.kind for event in notebook.names["events"]][-2:] == ["corrupted", "scheduler"]
    with pytest.raises(ShufflelabError, match="No such file"):
        notebook.run("%cluster read nowhere")


def test_a_streaming_job_gets_the_report(notebook):
    shown = notebook.run(
        "%%bash\nprintf 'a\\na\\nb\\n' | hdfs dfs -put - in\n"
        "mapred streaming -input in -output out -mapper cat -reducer uniq 2>/dev/null"
    )
    assert "3 mapped → 3 shuffled → 2 reduced" in shown

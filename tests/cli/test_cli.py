import json
import shutil
import socket
from pathlib import Path

import pytest
import typer
from huggingface_hub import hf_hub_download
from support.scenes import write_toys
from support.stores import cli

from partgraph.cli import app
from partgraph.networks import weights
from partgraph.queries.named import NAMED
from partgraph.store.schema import LINKS, NODES

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.full("neo4j")
def test_every_command(address, tmp_path):
    def run(*words):
        done = cli(*words, env={"PARTGRAPH_STORE": address})
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    toys = write_toys(tmp_path / "toys", range(4))
    assert "Stored 4 new" in run("ingest", toys, "--backbone", "none", "--collection", "c")
    assert "learned from 4 of 4" in run("learn", "--name", "toy", "--collection", "c")
    assert "4 instances" in run("detect", toys, "--out", "out", "--save")
    run("rename", "toy", "../7")
    assert run("show", "../7") == "Wrote _7-parts.png.\n"
    assert run("query", "parts", "--param", "category=../7", "--format", "csv").splitlines()[1].startswith('"whole",4,')
    assert json.loads(
        run("query", "RETURN $a AS a, $b AS b", "--param", "a=1.5", "--param", "b=x=y", "--format", "json")
    ) == [{"a": 1.5, "b": "x=y"}]
    run("forget", "--photo", "toy-0.png")
    run("forget", "../7")
    run("rollback", "../7", 1)
    assert json.loads(run("list", "--format", "json"))[0].items() >= {"name": "toy", "photos": 3, "revision": 5}.items()
    assert "rollback to 1" in run("history")
    run("export", "all.zip")
    assert "1 category and 3 photos" in run("import", "all.zip", "--store", "copy")
    assert run("check") == "The store is whole.\n"


def test_an_unreadable_file_is_named_and_the_rest_are_kept(tmp_path):
    toys = write_toys(tmp_path / "toys", range(3))
    (toys / "bad.jpg").write_text("no photo")
    for words in (["learn", toys, "--backbone", "none"], ["detect", toys, "--out", "out"]):
        done = cli(*words)
        assert done.returncode == 1 and "bad.jpg" in done.stderr
    assert len(json.loads(Path("out/detections.json").read_text())["annotations"]) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["learn", "empty"], "No photos in empty"),
        (["learn", "absent"], "does not exist"),
        (["learn", "toys", "--backbone", "none"], "only 2; add more"),
        (["learn", "toys", "--weights", "empty"], "holds no model.safetensors"),
        (["detect", "toys", "--out", "out"], "no store"),
        (["import", "absent.zip"], "absent.zip cannot be used"),
        (["query", "prats"], "named query"),
    ],
)
def test_bad_input_gets_one_sentence(tmp_path, words, message):
    Path("empty").mkdir()
    write_toys(tmp_path / "toys", range(2))
    done = cli(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize(
    "words", [["detect", "x"], ["forget"], ["query", "x", "--param", "y"], ["list", "--format", "x"]]
)
def test_wrong_usage_exits_with_2(words):
    assert cli(*words).returncode == 2


def test_without_a_network(tmp_path):
    toys = write_toys(tmp_path / "toys", [0])
    Path("weights").mkdir()
    Path("weights", weights.FILE).write_text("something else")
    with socket.socket() as closed:  # It is bound and does not listen, so every connection is refused.
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        env = {"HF_ENDPOINT": f"http://{nowhere}", "HF_HOME": "hub", "HF_HUB_CACHE": "hub"}
        env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        done = cli("ingest", toys, env=env)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "--weights" in done.stderr
        assert "cannot be reached" in cli("list", "--store", f"bolt://{nowhere}").stderr
        assert cli("ingest", toys, "--backbone", "none", "--store", "plain", env=env).returncode == 0
        assert "download it again" in cli("ingest", toys, "--weights", "weights", env=env).stderr
        small = weights.PRETRAINED["dinov2-small"]
        shutil.copy(hf_hub_download(small.repository, weights.FILE, revision=small.revision), "weights")
        assert cli("ingest", toys, "--weights", "weights", env=env).returncode == 0


def test_the_manual_covers_every_command_option_query_and_label():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    for name, command in typer.main.get_command(app).commands.items():
        assert f"partgraph {name}" in manual
        assert all(option in manual for param in command.params for option in param.opts if option.startswith("--"))
    assert [name for name in [*NAMED, *NODES, *(link.type for link in LINKS)] if f"`{name}`" not in manual] == []

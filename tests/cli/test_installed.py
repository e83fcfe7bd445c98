"""What a new user does: install, run the demo somewhere else, and follow the manual."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from PIL import Image

from partgraph.cli import app
from partgraph.formats.labels import Labels

ROOT = Path(__file__).parents[2]
POSIX_MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
POSIX_NAMES = {"AF_UNIX", "SIGALRM", "SIGHUP", "SIGKILL", "alarm", "fork", "getuid", "killpg", "mkfifo", "setsid"}
POSIX_NAMES |= {"O_NOFOLLOW", "geteuid", "getloadavg", "sched_getaffinity", "sysconf", "pass_fds", "preexec_fn"}


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def package_files(folder):
    files = (path for path in (folder / "partgraph").rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_installing_and_the_manual(tmp_path, capsys, answers, full):
    clone, pip = tmp_path / "clone", [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    shutil.copytree(ROOT / "src", clone / "src")
    for name in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(ROOT / name, clone)
    for words in "init", "add .", "-c user.name=test -c user.email= -c commit.gpgsign=false commit -m test":
        run("git", *words.split(), cwd=clone)
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=clone)
    for target, source in {"wheel": next(clone.glob("dist/*.whl")), "git": f"git+{clone.as_uri()}"}.items():
        run(
            *pip,
            "install",
            "--no-deps",
            "--no-index",
            "--no-build-isolation",
            "--no-compile",
            "--target",
            target,
            source,
        )
        assert package_files(Path(target)) == package_files(ROOT / "src")  # So the demo need run from only one.
    assert Path("wheel/partgraph/py.typed").is_file()

    remembering = [] if full else [sys.executable, "-P", ROOT / "tests/support/remembering.py", answers]
    path = {"PYTHONPATH": str(tmp_path / "wheel")}
    printed = run(*remembering, tmp_path / "wheel/bin/partgraph", "demo", env=os.environ | path)
    assert re.search(r"coins\.png +12", printed)
    assert Image.open("partgraph-demo/coin.png").width > 500
    assert len(list(Path("partgraph-demo/overlays").iterdir())) == 3
    collage = json.loads(Path("partgraph-demo/collages/detections.json").read_text())["annotations"]
    assert sorted(Counter(item["category_id"] for item in collage).values()) == [4, 4]

    exec("".join(re.findall(r"```python(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)), {})
    assert capsys.readouterr().out.count("coins.png") == 12
    assert Image.open("overlay.png").size == Image.open("partgraph-demo/new/coins.png").size

    if not full:  # The tutorial learns the demo's photos again, which takes as long as all of the above.
        return
    for line in re.findall(
        r"^    partgraph (?!demo)(.*)", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.MULTILINE
    ):
        assert not app(shlex.split(line), standalone_mode=False), line
    assert re.search(r"recall +1\.0", capsys.readouterr().out)
    labels = Labels(Path("dataset/data.yaml"))
    coins = next(
        i for i in json.loads(Path("dataset/detections.json").read_text())["images"] if "coins" in i["file_name"]
    )
    assert len(labels.of(Path("dataset/images/coins.png"), (coins["width"], coins["height"]))) == 12


def test_light_commands_import_no_heavy_library():
    loaded = run(sys.executable, "-c", "import sys, partgraph.cli; print(*sys.modules)").split()
    assert {"numpy", "PIL", "scipy", "yaml"}.isdisjoint(loaded)


def test_nothing_is_posix_only():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = {getattr(node, "module", None), *(alias.name for alias in node.names)}
                assert names.isdisjoint(POSIX_MODULES | POSIX_NAMES), path
            assert getattr(node, "attr", getattr(node, "arg", None)) not in POSIX_NAMES, path

"""What the benchmarks share."""

import argparse
import json
import subprocess
import sys
from pathlib import Path


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    default = Path(__file__).resolve().parents[2] / "shared"
    parser.add_argument("--shared", type=Path, default=default, help="the folder with data/, score.py and yardstick.py")
    return parser


def command(*words: object) -> list[str]:
    return [sys.executable, "-m", "partgraph", *map(str, words)]


def partgraph(*words: object, check: bool = True) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command(*words), capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"partgraph {words[0]} failed: {done.stderr}")
    return done


def score(shared: Path, task: Path, out: Path, split: str = "test") -> dict[str, float]:
    scorer = [sys.executable, "-W", "ignore", shared / "score.py", task / f"{split}.json", out / "detections.json"]
    return json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)


def yardstick(shared: Path) -> float:
    seconds = float(subprocess.check_output([sys.executable, shared / "yardstick.py"]))
    print(f"One yardstick is {seconds} s.")
    return seconds

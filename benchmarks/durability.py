"""Run the durability tests at full length: 50 kills on each engine, 2,000 write cycles, and every size of full disk."""

import sys
from pathlib import Path

import pytest

if __name__ == "__main__":
    tests = Path(__file__).resolve().parents[1] / "tests" / "store" / "test_durability.py"
    sys.exit(pytest.main([str(tests), "--full", "--require-neo4j", "-v", "-rP", *sys.argv[1:]]))

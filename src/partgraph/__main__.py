"""The program's entry point. It imports nothing until it can answer Ctrl-C."""

import sys


def main() -> None:
    """Run the command line."""
    try:
        from partgraph import cli

        cli.main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()

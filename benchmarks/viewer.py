"""How long the viewer's pages take on a store."""

import argparse
import shutil
import statistics
import subprocess
import time
from urllib.parse import urlencode

from common import command
from playwright.sync_api import sync_playwright

from partgraph import PartGraph

LOADS = 5  # of each page, each in a new browser context with an empty cache


def pages(options: argparse.Namespace) -> None:
    with PartGraph(options.store) as graph:
        largest = max(graph.categories(), key=lambda category: category.occurrences)
        abstracted = {row["name"] for row in graph.query("MATCH (c)-[:HAS_ABSTRACTION]->() RETURN c.name AS name")}
        print(f"{graph.photos(count=1).total} photos, {len(graph.categories())} categories; the largest is {largest}")
        name, key = urlencode({"name": largest.name}), graph.examples(largest.name, count=1)[0].photo.key
    usable = {  # each page's address, and what has to be on show
        "label": ("label", [".tile"]),
        "labelling a photo": (f"label?key={key}", [".canvas svg"]),
        "categories": ("categories", [".mosaic svg"]),
        "part graph": (f"category?{name}", [".tile", ".diagram canvas"]),
        "photos": ("photos", [".tile"]),
        "photo": (f"photo?key={key}", [".stage svg"]),
        "photo with detections": (f"photo?key={key}", [".reasons"]),
        "review": (f"category?{name}&tab=review", [".tile, .stage svg"]),
        "revisions": ("revisions", ["tbody tr"]),
        "taxonomy": ("taxonomy", [".diagram canvas"]),
        "query": ("query", [".questions button"]),
    }
    for one in sorted(abstracted)[:1]:
        usable["closure"] = (f"category?{urlencode({'name': one})}", [".tile", ".diagram canvas"])
    view = command("view", "--no-browser", "--store", options.store)
    with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = server.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            for title, (place, selectors) in usable.items():
                seconds = []
                for _ in range(LOADS):
                    page = browser.new_page(viewport={"width": 1440, "height": 900})
                    time.sleep(1)  # so that what the last page asked for is over
                    page.goto(f"{address}#/{place}", wait_until="commit")
                    shown = "all => all.every(one => document.querySelector(one)) && performance.now()"
                    seconds.append(page.wait_for_function(shown, arg=selectors).json_value() / 1000)
                    page.close()
                print(f"{title}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s", flush=True)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    pages(parser.parse_args())


if __name__ == "__main__":
    main()

"""Importing this imports the libraries that the commands use, and leaves nothing of partgraph imported."""

import gc
import importlib
import pkgutil
import sys

for package in "cli", "commands", "store":
    for module in pkgutil.iter_modules(importlib.import_module(f"partgraph.{package}").__path__):
        importlib.import_module(f"partgraph.{package}.{module.name}")
for name in [name for name in sys.modules if name.partition(".")[0] == "partgraph"]:
    del sys.modules[name]
gc.freeze()  # A sweep in a fork would copy every page.

"""What a forked worker runs. The fork server imports this once, and with it all of the program."""

import importlib
import os
import sys

import hindwatch.commands.run  # noqa: F401
from hindwatch.cli import main

# Faust imports these as it starts, and pyarrow imports pandas at the first batch.
for name in ("faust.assignor", "faust.tables.sets", "faust.transport.base", "pandas"):
    importlib.import_module(name)


def run(arguments, folder, log, environment, change):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    sys.argv = ["hindwatch", *arguments]
    if change:
        change()
    main()

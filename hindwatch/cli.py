"""The `hindwatch` program."""

import gc
import sys
from typing import Annotated

import typer

from hindwatch import generate
from hindwatch.allocator import reuse_freed_memory
from hindwatch.commands import archive, backtest, explain, files, live, setup, triggers
from hindwatch.terminal import log_to_stderr, printable
from streams.errors import InputError, UnavailableError

app = typer.Typer(
    help="Joins a classifier's predictions to their delayed labels, and says when to retrain.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (setup, live, triggers, explain, generate, files, archive):
    app.add_typer(group.commands)
app.add_typer(backtest.app)


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as installed

        print(installed("hindwatch"))
        raise typer.Exit


def main() -> None:
    reuse_freed_memory()
    gc.set_threshold(200_000)  # imports and batches make many objects and hardly any cycles
    log_to_stderr()
    try:
        app(prog_name="hindwatch")
    except (InputError, UnavailableError) as error:
        print(*map(printable, str(error).split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

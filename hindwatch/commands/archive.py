"""Commands on the archive."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hindwatch.commands.options import (
    DEFAULT_CONFIG,
    Config,
    Format,
    Name,
    OptionalFile,
    Output,
    chosen_model,
    load,
    say,
    stored_state,
    time_of,
)
from streams.errors import InputError

if TYPE_CHECKING:
    from streams.archive.rebuild import Rebuilt
    from streams.store.state import State

commands = typer.Typer()


@commands.command()
def export(
    model: Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .parquet or .csv.")],
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Predictions from this time on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Predictions before this time.")
    ] = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Also the predictions that have no label.")
    ] = False,
    without_broken: Annotated[
        bool, typer.Option("--without-broken", help="Leave out the rows of broken inputs.")
    ] = False,
    predictions: OptionalFile = None,
    labels: OptionalFile = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="With files, as for `replay`.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    output: Output = Format.table,
) -> None:
    """Write the joined rows of mature windows, from the archive or from files."""
    from hindwatch.files.export import Export

    settings = load(config)
    chosen = chosen_model(settings, model)[1]
    given = {"since": since, "until": until, "as-of": as_of}
    times = {key: time_of(f"--{key}", text, chosen) for key, text in given.items() if text}
    job = Export(out, with_unlabelled=unlabelled, without_broken=without_broken)
    job.since, job.until = times.get("since", job.since), times.get("until", job.until)
    if job.since >= job.until:
        raise InputError("--since must be before --until")
    if predictions:
        job.from_files(model, chosen, predictions, labels, times.get("as-of"))
    elif labels or as_of:
        raise InputError("--labels and --as-of are for files; give --predictions too")
    else:
        job.from_archive(
            _archived(config, model, ", or give files with --predictions and --labels")
        )
    lines = [f"Wrote {job.rows:,} rows to {out}."]
    if job.unlabelled:
        lines.append(f"{job.unlabelled:,} predictions have no label; --unlabelled adds them.")
    if job.incomplete:
        lines.append(f"{job.incomplete:,} incomplete windows are left out.")
    if job.broken:
        fate = "they are left out" if without_broken else "--without-broken leaves them out"
        lines.append(f"{job.broken:,} rows are in windows with a broken input; {fate}.")
    left_out = {
        "unlabelled": job.unlabelled,
        "incomplete_windows": job.incomplete,
        "broken": job.broken,
    }
    say({"model": model, "out": str(out), "rows": job.rows} | left_out, "\n".join(lines), output)


@commands.command()
def forget(
    model: Name,
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="One of several parts is a JSON array.")
    ],
    config: Config = DEFAULT_CONFIG,
    output: Output = Format.table,
) -> None:
    """Erase those ids' rows from the archive, pending ones too."""
    from streams.archive.forget import forget, hashes_of
    from streams.deployment import meaning
    from streams.wall_clock import SYSTEM_CLOCK

    state = _archived(config, model)
    for own in state.family:  # so that it is done even while the file's settings are refused
        own.configure(meaning.as_built(own, own.model), ())
    erased = forget(state, hashes_of(ids, state.model), SYSTEM_CLOCK)
    sentence = (
        f"Erased {erased['joined']:,} joined rows, {erased['pending']:,} pending events and "
        f"{erased['events']:,} kept events."
    )
    say({"model": model, "erased": erased}, sentence, output)


@commands.command()
def rebuild(
    model: Name,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Give up what the archive can't restore.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
    output: Output = Format.table,
) -> None:
    """Work a model's state out again from the archive, under the present configuration."""
    from hindwatch.files import baseline
    from hindwatch.terminal import progress
    from monitors.times import NEVER, iso
    from streams.archive.rebuild import Rebuild
    from streams.store.memory_store import MemoryStore
    from streams.store.state import State
    from streams.wall_clock import now
    from streams.worker.leases import worker_running

    state = _archived(config, model)
    if worker_running(state):
        raise InputError(f"a worker is looking after {model}; stop them all first")
    baseline.prime(State(MemoryStore(), model, state.model))  # so that a bad file stops it at once
    job = Rebuild(state, now())
    if job.loss and not yes:
        raise InputError(f"{job.loss}. Add --yes to go on")
    with progress("Rebuilding") as show:
        done = job.run(baseline.prime, show)
    times = {"as_of": done.as_of, "lacks_until": done.lacks_until}
    shown = {key: None if time == NEVER else iso(time) for key, time in times.items()}
    say({"model": model} | vars(done) | shown, _describe(model, done, shown["lacks_until"]), output)


def _archived(config: Path, model: str, otherwise: str = "") -> "State":
    if not (settings := load(config)).archive:
        raise InputError(
            f"no rows are kept. Set `archive:` in {config} to a folder or an address such as "
            f"s3://bucket/hindwatch{otherwise}"
        )
    return stored_state(settings, model)


def _describe(model: str, done: "Rebuilt", lacks_until: str | None) -> str:
    lines = [
        f"Rebuilt {model} from {done.predictions:,} predictions and {done.labels:,} labels. "
        "Workers read the rest from Kafka."
    ]
    if lacks_until:
        lines.append(f"The archive lacks events up to {lacks_until}: those windows are incomplete.")
    if done.missing:
        lines.append(f"Some events were kept without {', '.join(done.missing)}.")
    if done.new_triggers:
        lines.append("A trigger is due that was never sent. Workers will send it.")
    return "\n".join(lines)

"""The command line. Commands import what they need when called, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer

import bench
from bench.cli import check, data, predict, records, run, tables, tracking, tune
from bench.cli.options import with_hardware, with_those_of
from bench.errors import BenchError

_HELP: dict[str, Any] = {"help_option_names": ["-h", "--help"]}
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings=_HELP,
)
app.command()(with_hardware(run.run))
app.command()(tables.table)
app.command()(tables.report)
app.command()(with_hardware(predict.predict))
app.command()(check.check)
app.command()(data.inspect)
app.command()(data.fetch)
app.command()(records.merge)
app.command()(records.archive)
app.command()(records.rescore)
app.command()(with_hardware(records.verify, without=("ranks", "pack_size")))
app.command()(with_those_of(run.run, tune.tune))
app.command("list")(data.list_names)
app.add_typer(tracking.app, name="wandb")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mlgcn-bench {bench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Benchmarks for single- and multi-label node classification."""


def repeat_list_options(arguments: Sequence[str], command: Any) -> list[str]:
    """`--models a b` as `--models a --models b`, the form that the parser knows."""
    expanded: list[str] = []
    option, has_value = None, False
    for argument in arguments:
        if argument.startswith("-"):
            name, equals, _ = argument.partition("=")
            is_list = any(name in p.opts and p.multiple for p in command.params)
            option, has_value = name if is_list else None, bool(equals)
        elif option == "--set" and has_value and "=" not in argument:
            option = None  # not a setting, so the command's own argument
        elif option:
            expanded += [option] if has_value else []
            has_value = True
        else:
            command = getattr(command, "commands", {}).get(argument, command)
        expanded.append(argument)
    return expanded


def _show_flags_bare(command: Any) -> None:
    """The help would show `<bool>` after each, as if it took a value."""
    for parameter in command.get_params(typer.Context(command, **_HELP)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _show_flags_bare(inner)


class _StandardError(logging.Handler):
    """Looks up the stream for each line, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        print(f"{prefix}{record.getMessage()}", file=sys.stderr, flush=True)


class _Stopped(BaseException):
    """SIGINT or SIGTERM. As `KeyboardInterrupt`, the parser would swallow it."""


def _stop(number: int, _frame: object) -> NoReturn:
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, signal.SIG_IGN)  # let the workers be ended in peace
    raise _Stopped(number)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    log = logging.getLogger("bench")
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # on a full disk, wandb's log would print a traceback a line
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not be UTF-8
    previous = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    gc.set_threshold(100_000)  # else it walks every record again and again as more are read
    atexit.register(gc.freeze)  # walking torch's objects once more would delay the exit by seconds
    command = typer.main.get_command(app)
    _show_flags_bare(command)
    try:
        command(repeat_list_options(sys.argv[1:] if arguments is None else arguments, command))
    except BenchError as error:
        log.error("%s", error)
        sys.exit(2)
    except _Stopped as stop:
        log.info("Interrupted. What has finished is stored, and the same command resumes.")
        sys.exit(128 + stop.args[0])
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    sys.exit(0)

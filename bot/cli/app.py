"""The CLI entry point: subcommand registration, and conversion of errors to exit codes."""

import atexit
import gc
import io
import os
import ssl
import sys

import certifi
import typer

from bot.cli import catalog, imports, operations, predict, search, serve
from bot.cli.output import print_notice
from config.errors import SettingsError
from core.errors import MatineeError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A Discord bot that runs a film club.",
        add_completion=False,
        rich_markup_mode=None,
        # A traceback with local variables could show the token.
        pretty_exceptions_enable=False,
    )
    app.command("run")(serve.run_server)
    app.command("demo")(serve.run_demo)
    app.command("predict")(predict.run_predict)
    app.command("recommend")(predict.run_recommend)
    app.command("evaluate")(predict.run_evaluate)
    app.command("search")(search.run_search)
    app.command("import")(imports.run_import)
    app.command("backup")(operations.run_backup)
    app.command("restore")(operations.run_restore)
    app.command("doctor")(operations.run_doctor)
    app.command("health")(operations.run_health)

    catalog_app = typer.Typer(help="Manage the film catalogue.")
    catalog_app.command("update")(catalog.run_catalog_update)
    app.add_typer(catalog_app, name="catalog")
    return app


def _describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def main() -> None:
    # Exclude all objects from the garbage collections of interpreter shutdown, which are slow
    # once pandas and SciPy are loaded. The operating system reclaims the memory.
    atexit.register(gc.freeze)
    # python.org's macOS build has no root certificates, so fall back to certifi's.
    roots = ssl.get_default_verify_paths()
    if not (roots.cafile or roots.capath):
        os.environ.setdefault("SSL_CERT_FILE", certifi.where())
    # Force UTF-8, since piped output would use the locale's encoding, which may be ASCII.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = sys.argv[1:] or ["--help"]
    try:
        sys.exit(build_app()(arguments, prog_name="matinee", standalone_mode=False))
    except typer.TyperException as error:
        print_notice(f"matinee: {error.format_message().rstrip('.')}. See --help.")
        sys.exit(error.exit_code)
    except (MatineeError, SettingsError, OSError) as error:
        print_notice(f"matinee: {_describe_error(error)}")
        raise SystemExit(1) from error

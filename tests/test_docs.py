"""The docs mention every command and setting, and their relative links resolve."""

import re
from pathlib import Path

import pytest
from discord.app_commands import Command
from typer.main import get_command

from bot.cli.app import build_app
from bot.interactions.discovery import find_cog_classes
from config.settings import Settings

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def iter_slash_commands():
    for cog in find_cog_classes("bot.cogs"):
        for root_command in cog.__cog_app_commands__:
            yield from (
                [root_command]
                if isinstance(root_command, Command)
                else root_command.walk_commands()
            )


def test_every_slash_command_is_in_the_manual():
    names = [command.qualified_name for command in iter_slash_commands()]
    assert "rate" in names
    assert [name for name in names if not re.search(rf"`/{name}\b", MANUAL)] == []


def test_every_verb_is_in_the_manual():
    verbs = get_command(build_app()).commands
    assert [verb for verb in verbs if f"matinee {verb}" not in MANUAL] == []


def test_every_setting_is_in_the_manual():
    fields = Settings.model_fields.items()
    variables = [field.validation_alias or f"MATINEE_{name.upper()}" for name, field in fields]
    setup = (ROOT / "docs/operators/setup.md").read_text("utf-8")
    assert [variable for variable in variables if f"`{variable}`" not in setup] == []


def iter_relative_links(page):
    """Yield (path, anchor) for each relative link in `page`. The anchor may be empty."""
    for link in re.findall(r"]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def list_anchors(page):
    """Return the anchors that GitHub generates from the headings of `page`."""
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_no_relative_link_is_broken(page):
    broken_links = [
        (target, anchor)
        for target, anchor in iter_relative_links(page)
        if not target.exists() or (anchor and anchor not in list_anchors(target))
    ]
    assert broken_links == []


def test_the_readme_links_every_page():
    readme, *others = PAGES
    assert set(others) - {target for target, _ in iter_relative_links(readme)} == set()


def test_the_source_files_that_the_manual_names_exist():
    paths = re.findall(r"`((?:bot|core|config|tests|scripts|benchmarks)/[\w./]+)`", MANUAL)
    modules = re.findall(r"python -m ((?:scripts|benchmarks)\.\w+)", MANUAL)
    paths += [module.replace(".", "/") + ".py" for module in modules]
    assert "bot/cogs" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_pages_that_the_code_names_exist():
    directories = ("bot", "core", "config", "benchmarks", "scripts")
    files = [file for directory in directories for file in (ROOT / directory).rglob("*.py")]
    text = "\n".join(file.read_text("utf-8") for file in [*files, ROOT / ".env.example"])
    paths = re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)
    assert "docs/operators/setup.md" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []

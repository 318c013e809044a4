import doctest
import pkgutil
import re
import sys

import click
import pytest
from support import ROOT, SAMPLE, run, spamnb

from spamnb.cli.main import main

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def commands(group, prefix=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*prefix, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*prefix, name))


COMMANDS = dict(commands(main))


def test_the_python_examples_run():
    results = doctest.testfile(str(ROOT / "docs/reference/python.md"), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed


def test_the_reference_is_what_help_says():
    made = run(sys.executable, ROOT / "scripts/make_reference.py").out
    assert made == (ROOT / "docs/reference/options.md").read_text(), "run 'make reference'"


def test_the_junk_button_knows_today_s_folder_names():
    made = run(sys.executable, ROOT / "scripts/make_junk_button.py").out
    assert made == (ROOT / "docs/guides/mail-server/junk-button.sieve").read_text(), "run 'make reference'"


def test_the_readme_shows_real_output(model):
    assert spamnb("explain", "--top", "3", "mail.txt", cwd=SAMPLE).out in PAGES[0].read_text()


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_shows_examples(words):
    assert f"spamnb {' '.join(words)}" in spamnb(*words, "--help").out.split("Examples:")[1]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_asks_pypi_for_spamnb(page):
    assert not re.search(r"""pipx? install ['"]?spamnb(?!\S* @ )""", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text()
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    flags = {flag for command in COMMANDS.values() for option in command.params for flag in option.opts}
    for line in re.findall(r"spamnb [^`\n]*", text):
        assert set(re.findall(r"--[a-z][\w-]*", line)) <= {*flags, "--help"}


def test_the_architecture_page_names_real_functions():
    page = (ROOT / "docs/internals/architecture.md").read_text().partition("\n## Layers")[0]
    names = re.findall(r"`((?:bayes|cli|engine|mail|store|text|verdict)\.[\w.]+)`", page)
    assert len(names) > 20
    for name in names:
        assert pkgutil.resolve_name(f"spamnb.{name}")

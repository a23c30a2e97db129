"""What import-linter cannot see: the Rust layers, and tables that must agree."""

import re
from typing import get_args

import pytest

from diarize_rs.engines.table import ENGINES
from diarize_rs.formats.table import FORMATS
from diarize_rs.options import EngineName, Format
from helpers import ROOT, cli

CORE = ROOT / "rust/core/src"
OPTION_OF_FLAG = {
    "exact": "exact",
    "preset": "preset",
    "vad_filter": "vad_filter",
    "clustering": "clustering",
    "cluster_threshold": "cluster_options",
    **dict.fromkeys(("num_speakers", "min_speakers", "max_speakers"), "bounds"),
    **dict.fromkeys(("onset", "offset", "min_speech", "min_silence"), "turn_options"),
}


def test_a_rust_module_uses_only_the_groups_below_it():
    groups = [
        re.findall(r"mod (\w+);", text) for text in (CORE / "lib.rs").read_text().split("\n\n")
    ]
    depth = {module: place for place, group in enumerate(groups) for module in group}
    uses = set()
    for path in CORE.rglob("*.rs"):
        user = path.relative_to(CORE).parts[0].removesuffix(".rs")
        assert "crate::{" not in path.read_text(), "this test reads one module from each `use`"
        uses |= {(user, used) for used in re.findall(r"\bcrate::(\w+)", path.read_text())}
    assert ("cluster", "extraction") in uses
    assert [
        (user, used) for user, used in uses if user != used and depth[used] <= depth[user]
    ] == []


def test_the_names_that_users_can_give_are_those_of_the_tables():
    assert (tuple(ENGINES), tuple(FORMATS)) == (get_args(EngineName), get_args(Format))


@pytest.mark.parametrize(
    ("command", "use"), [("run", "files"), ("stream", "streams"), ("extract", "extraction")]
)
def test_a_command_lists_the_engines_and_flags_that_work_there(command, use):
    text = cli(command, "--help").stdout
    flags = {flag.replace("-", "_") for flag in re.findall(r"(?m)^  --([a-z-]+)", text)}
    engines = [name for name, engine in ENGINES.items() if use in engine.takes]
    offered = re.search(r"--engine \W?([\w|]+)", text)
    assert engines == (offered[1].split("|") if offered else ["community1"])
    taken = {option for name in engines for option in ENGINES[name].takes[use]}
    assert flags & OPTION_OF_FLAG.keys() == {
        flag for flag, option in OPTION_OF_FLAG.items() if option in taken
    }

"""What every command shares."""

import json
import sys
import warnings

import click
import pytest
from click.testing import CliRunner

from softmanifold._base._progress import progress_bar
from softmanifold.cli import _program, main


class LibraryDeprecationWarning(UserWarning, DeprecationWarning):
    """As pyparsing's, which Matplotlib 3.8 sets off for each label."""


def test_warnings_are_printed_once_and_deprecations_not_at_all():
    @click.command()
    def noisy():
        for number in range(3):
            warnings.warn(f"old {number}", LibraryDeprecationWarning, stacklevel=1)
            warnings.warn("check this", stacklevel=1)

    result = CliRunner().invoke(_program.Program(commands=[noisy]), ["noisy"])
    assert result.stderr == "Warning: check this\n"


def test_on_windows_files_are_expanded_and_patterns_are_not(tmp_path, monkeypatch):
    @click.command()
    @click.argument("files", nargs=-1)
    @click.option("--ignore")
    def echo(files, ignore):
        return files, ignore

    (tmp_path / "trial.csv").touch()
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "argv", ["softmanifold", "echo", "*.csv", "--ignore", "trial*"])
        windows.setattr(sys, "platform", "win32")
        found = _program.Program(commands=[echo]).main(prog_name="test", standalone_mode=False)
    assert found == (("trial.csv",), "trial*")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_log_gets_no_progress_bar(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress_bar("work", 2, "jobs", True) as bar:
        bar.refresh()
    assert ("0/2" in capsys.readouterr().err) == is_terminal


@pytest.mark.parametrize("command", ["analyze --draws 20 --no-predict --no-joint", "fit"])
def test_missing_values_can_be_dropped(tmp_path, command):
    rows = "g,1,,1,2\ng,1,,2,\ng,1,,2,3\nh,0,,-1,0\nh,0,,-3,1\nk,0,,-2,-4\nk,0,,-1,-5\n"
    (path := tmp_path / "gaps.csv").write_text("group,label,dead,a,b\n" + rows)
    arguments = [*command.split(), str(path)]
    assert "; use --drop-missing" in CliRunner().invoke(main, arguments).stderr
    summary = CliRunner().invoke(main, [*arguments, "--drop-missing"]).stdout
    assert "1 feature missing throughout ('dead'); 1 sample with a missing value" in summary
    result = json.loads(CliRunner().invoke(main, [*arguments, "--drop-missing", "--json"]).stdout)
    assert (result["n_samples"], result["n_incomplete"], result["n_features"]) == (6, 1, 2)


@pytest.mark.parametrize("window", ["0", "1,0", "0,1,2", "0,1,0.1,0", "0,1,1e-9", "a,b", "0,nan"])
def test_a_bad_window_is_named(window):
    result = CliRunner().invoke(main, ["analyze", "session.nwb", "--window", window])
    assert (result.exit_code, repr(window) in result.stderr) == (2, True)

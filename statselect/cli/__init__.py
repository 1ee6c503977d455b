"""The command line. It imports pandas only once a command runs, so that --help is quick."""

from statselect.cli.commands import main

__all__ = ["main"]

"""Runs the command line as `python -m streameval`."""

from streameval.commands import main

main()

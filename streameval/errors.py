"""Failures that users can fix. The command line prints them without a traceback."""


class ExpectedError(Exception):
    """A failure whose message gives its cause and the fix."""

    exit_status = 1


class InputError(ExpectedError):
    """Bad usage, config or input."""

    exit_status = 2


class RegistryAwayError(ExpectedError):
    """The Schema Registry gave no answer, so some records can be neither read nor rejected yet."""

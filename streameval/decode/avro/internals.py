"""
Every part of fastavro that we use and that is not public API.

Importing this checks that all of it is there. `pyproject.toml` holds fastavro to versions that have it.
"""

from typing import Any

from streameval.errors import private_names_of

with private_names_of("fastavro"):
    from fastavro._read_py import schemaless_reader

# The compiled reader would overflow the stack on deep nesting, where this one raises an error.
read_in_python: Any = schemaless_reader

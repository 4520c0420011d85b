"""One module a scenario, each with a `run(bench)` that prints its own table."""

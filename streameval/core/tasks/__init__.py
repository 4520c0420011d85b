"""
The tasks: what kind of classifier a monitor watches.

A task owns its classes, its further columns and sums, its figures and their metric names. Nothing outside
this package and the config asks which task a monitor has. To add one, subclass `Task` and list it here.
"""

from streameval.config import MonitorConfig
from streameval.core.tasks.binary.task import BinaryTask
from streameval.core.tasks.multiclass import MulticlassTask
from streameval.core.tasks.task import Task

TASKS: dict[str, type[Task]] = {"binary": BinaryTask, "multiclass": MulticlassTask}


def task_of(config: MonitorConfig) -> Task:
    return TASKS[config.task](config)

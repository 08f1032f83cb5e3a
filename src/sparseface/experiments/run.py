"""The split count, the seed and the execution settings of an experiment."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sparseface.errors import InputError
from sparseface.utils.parallel import map_tasks
from sparseface.utils.typing import ProgressCallback


@dataclass(frozen=True)
class Run:
    """Repetition and execution settings. Only `splits` and `seed` affect the result.

    Parameters
    ----------
    splits : int, default=10
        Number of random splits.
    seed : int, default=0
        Seed of every random draw.
    scheduler : str, optional
        Address of a Dask scheduler. By default tasks run on local threads.
    n_jobs : int, default=-1
        Number of local threads. -1 uses every core.
    progress : callable, optional
        Called with the number of completed tasks and the total.
    """

    splits: int = 10
    seed: int = 0
    scheduler: str | None = None
    n_jobs: int = -1
    progress: ProgressCallback = lambda completed_count, total_count: None

    def __post_init__(self) -> None:
        if self.splits < 1:
            raise InputError(f"splits={self.splits} must be at least 1.")
        if self.seed < 0:
            raise InputError(f"seed={self.seed} must not be negative.")

    @property
    def summary(self) -> str:
        return f"{self.splits} random split{'s' * (self.splits > 1)} from seed {self.seed}"

    def create_rng(self, *stream_key: int) -> np.random.Generator:
        """Return a generator for `stream_key`, independent of those for other keys."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream_key))

    def execute_tasks[Shared, Task, Result](
        self, function: Callable[[Shared, Task], Result], tasks: Sequence[Task], shared: Shared
    ) -> list[Result]:
        """Return `function(shared, task)` for each task, in order, and report progress."""
        results = []
        self.progress(0, len(tasks))
        with warnings.catch_warnings():
            # scikit-learn warns of a regression target if each class has one sample.
            warnings.filterwarnings("ignore", "The number of unique classes")
            for result in map_tasks(
                function, tasks, shared=shared, scheduler=self.scheduler, n_jobs=self.n_jobs
            ):
                results.append(result)
                self.progress(len(results), len(tasks))
        return results

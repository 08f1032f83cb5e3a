"""Process many queries in bounded memory, on several threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sparseface.utils.groups import RowGroups
from sparseface.utils.threads import map_on_threads


@dataclass(frozen=True)
class ChunkConfig:
    """Limits on the size of a chunk."""

    max_bytes: int = 2**26  # working memory per thread
    max_rows: int = 1024
    chunks_per_thread: int = 4  # for load balancing


CONFIG = ChunkConfig()


def split_into_chunks(
    groups: RowGroups, bytes_per_row: int, n_jobs: int = 1, min_chunk_count: int = 1
) -> list[RowGroups]:
    """Split `groups` into chunks that fit in memory and balance the load across threads.

    Parameters
    ----------
    groups : RowGroups
        A group is never split.
    bytes_per_row : int
        The working memory that one row requires.
    n_jobs : int
        The number of threads that will process the chunks.
    min_chunk_count : int
        The minimum number of chunks, if there are enough groups.

    Returns
    -------
    list of RowGroups
    """
    chunk_count = max(min_chunk_count, CONFIG.chunks_per_thread * n_jobs if n_jobs > 1 else 1)
    rows_per_chunk = -(-len(groups.rows) // chunk_count)
    max_rows = min(CONFIG.max_rows, CONFIG.max_bytes // bytes_per_row, rows_per_chunk)
    if 0 < len(groups.rows) <= max_rows:
        return [groups]
    return list(groups.iter_chunks(max_rows))


def map_chunks[T](
    function: Callable[[RowGroups], T], chunks: list[RowGroups], n_jobs: int
) -> Iterator[T]:
    """Apply `function` to every chunk on `n_jobs` threads, and yield the results in order."""
    if n_jobs == 1 or len(chunks) == 1:
        return map(function, chunks)
    return map_on_threads(function, chunks, n_jobs)

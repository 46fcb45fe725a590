"""Run token counting and sampler chains on a Dask cluster.

Every task is a pure function of its argument, so Dask can rerun it if a worker dies.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bmmm._util.errors import InputError, import_optional, warn_user

WORKER_TIMEOUT_SECONDS = 20


@contextmanager
def connect_client(client: Any) -> Iterator[Any]:
    """Yield `client`, or if it is a scheduler's address, a new client once a worker has joined."""
    if not isinstance(client, str):
        yield client
        return
    address = client
    distributed = import_optional("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        try:
            if not _count_threads(client):
                client.wait_for_workers(1, WORKER_TIMEOUT_SECONDS)
        except distributed.TimeoutError:
            raise InputError(
                f"no worker joined the Dask scheduler in {WORKER_TIMEOUT_SECONDS} s: "
                f"start one with `dask worker {address}`"
            ) from None
        yield client


def _count_threads(client: Any) -> int:
    """Return the total number of worker threads, with a warning if there are none."""
    n_threads = sum(client.nthreads().values())
    if not n_threads:
        address = client.scheduler.address
        warn_user(f"the Dask scheduler at {address} has no workers: waiting for one")
    return n_threads


def map_on_cluster[Item, Result](
    client: Any, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Apply `function` to `items` on the workers of `client`, and yield the results in order.

    About two items for each worker thread are in flight at a time.
    """
    with connect_client(client) as client:
        max_pending = 2 * max(_count_threads(client), 1)
        pending: deque[Any] = deque()
        for item in items:
            # Embed the item in its task: Dask cannot restore scattered data when a worker dies.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                pending.append(client.submit(partial(function, item), pure=False))
            if len(pending) > max_pending:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

"""Time every feature, through Python and the command line, on synthetic text of several sizes.

Rows are sorted slowest first: those too slow to run on a million tokens, then by their time there.
"""

import argparse
import re
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from harness import (
    BMMM_COMMAND,
    ProcessCost,
    measure_best_time,
    measure_process,
    print_header,
    print_row,
)
from synthetic_text import get_synthetic_text
from timing_tasks import FIELD_CORPUS_SIZE, LARGE_SIZE, MEDIUM_SIZE, SMALL_SIZE, TASKS, Task
from workload import Workload

import bmmm


class Timing(NamedTuple):
    """The times of a task's Python call and of its command, or None where it has none."""

    call_seconds: float | None
    command_seconds: float | None


def measure_task(task: Task, workload: Workload, n_runs: int, is_cpu_time: bool) -> Timing:
    """Time the best of `n_runs` calls, and one command, of `task` on `workload`."""
    clock = time.process_time if is_cpu_time else time.perf_counter
    call_seconds = None
    command_seconds = None
    if task.prepare_call:
        workload.delete_outputs()
        call_seconds = (
            measure_best_time(n_runs, task.prepare_call(workload), clock) / task.n_repetitions
        )
    if task.prepare_command:
        workload.delete_outputs()
        cost = task.prepare_command(workload)
        if not isinstance(cost, ProcessCost):
            cost = measure_process(*BMMM_COMMAND, *cost)
        command_seconds = cost.cpu_seconds if is_cpu_time else cost.seconds
    return Timing(call_seconds, command_seconds)


def format_timing(task: Task, timing: Timing) -> str:
    """Format the `timing` of `task` as a table cell."""
    if timing.call_seconds is not None and task.n_repetitions > 1:
        return f"{1000 * timing.call_seconds:.2f} ms"
    cell = "–" if timing.call_seconds is None else f"{timing.call_seconds:.2f}"
    return cell if timing.command_seconds is None else f"{cell} / {timing.command_seconds:.2f}"


def print_timing_table(
    tasks: list[Task], cache_directory: Path, sizes: list[int], is_cpu_time: bool
) -> None:
    """Time `tasks` on texts of each of the ascending `sizes`, and print them slowest first."""
    table: dict[Task, list[Timing]] = {}
    for n_tokens in sizes:
        with tempfile.TemporaryDirectory() as directory:
            workload = Workload(get_synthetic_text(cache_directory, n_tokens), Path(directory))
            for task in tasks:
                if n_tokens <= task.max_tokens:
                    # The smallest size runs twice, to exclude imports and compilation.
                    timing = measure_task(task, workload, 1 if task in table else 2, is_cpu_time)
                    table.setdefault(task, []).append(timing)
                    cell = format_timing(task, timing)
                    print(f"{n_tokens:,}: {task.name}: {cell}", file=sys.stderr)
    unit = "CPU seconds" if is_cpu_time else "seconds"
    print_header(f"{unit}, Python / command", *(f"{n_tokens:,}" for n_tokens in sizes))
    n_ranked_sizes = max(sum(n_tokens <= MEDIUM_SIZE for n_tokens in sizes), 1)

    def get_sort_key(task: Task) -> tuple[int, float]:
        timings = table[task][:n_ranked_sizes]
        return len(timings), -max(filter(None, timings[-1]))

    for task in sorted(table, key=get_sort_key):
        cells = [format_timing(task, timing) for timing in table[task]]
        print_row(task.name, *cells, *["not run"] * (len(sizes) - len(cells)))


def print_throughput_table(cache_directory: Path, n_tokens: int) -> None:
    """Print streaming speed on one core, with a model fitted on a tenth of `n_tokens`."""
    text_path = get_synthetic_text(cache_directory, n_tokens)
    print_header(f"{n_tokens:,} tokens, one core", "million tokens a second")
    seconds = measure_best_time(1, partial(bmmm.count_corpus, text_path, jobs=1))
    print_row("`count_corpus`", f"{n_tokens / seconds / 1e6:.1f}")
    with tempfile.TemporaryDirectory() as directory:
        model_path = Path(directory, "model.bmmm")
        bmmm.fit(get_synthetic_text(cache_directory, n_tokens // 10), 256).save(model_path)
        seconds = measure_process(*BMMM_COMMAND, "tag", model_path, text_path, "--jobs", 1).seconds
    print_row("`bmmm tag`, whole process", f"{n_tokens / seconds / 1e6:.1f}")
    seconds = min(measure_process(*BMMM_COMMAND, "--help").seconds for _ in range(3))
    print(f"\n`bmmm --help`: {seconds:.2f} s")


def main() -> None:
    """Print the tables for the rows and sizes that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the cache of synthetic texts")
    parser.add_argument(
        "--tokens",
        type=int,
        nargs="*",
        default=[SMALL_SIZE, FIELD_CORPUS_SIZE, MEDIUM_SIZE, LARGE_SIZE],
    )
    parser.add_argument("--rows", default="", metavar="REGEX", help="only rows whose names match")
    parser.add_argument("--throughput", type=int, metavar="TOKENS", help="also time streaming")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    arguments = parser.parse_args()
    matches = [task for task in TASKS if re.search(arguments.rows, task.name)]
    if not matches:
        parser.error(f"no row matches: they are {'; '.join(task.name for task in TASKS)}")
    tasks = []
    for task in matches:
        if find_spec(task.required_package):
            tasks.append(task)
        else:
            print(f"{task.required_package} is not installed: omitted {task.name}", file=sys.stderr)
    if arguments.tokens:
        print_timing_table(tasks, arguments.directory, sorted(arguments.tokens), arguments.cpu)
    if arguments.throughput:
        print_throughput_table(arguments.directory, arguments.throughput)


if __name__ == "__main__":
    main()

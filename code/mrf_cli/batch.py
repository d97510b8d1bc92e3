"""Process all inputs in order. An input that fails does not affect the others."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mrf_cli.console import Progress, print_diagnostic, print_result
from mrf_cli.errors import describe_error
from mrf_cli.formats import FORMATS_BY_SUFFIX
from mrf_cli.formats.reading import open_document
from mrf_cli.formats.writing import Writer, select_writer
from mrf_cli.paths import Destinations
from mrf_cli.pipeline import PageProcessor, PageResult, PageTask
from mrf_cli.report import Report, write_report
lazy from mrf_cli.workers import WorkerPool

MAX_CONCURRENT_PIXELS = 200_000_000  # limits the default worker count for large pages


@dataclass
class _FileJob:
    source: Path
    position: str  # such as "[2/5]"
    output: tuple[Path, Writer] | None = None
    tasks: list[PageTask] = field(default_factory=list)
    pixel_counts: list[int] = field(default_factory=list)
    finished_count: int = 0
    error: str | None = None


def process_files(
    inputs: Sequence[Path],
    destinations: Destinations,
    threshold: float | None,
    job_count: int | None,
) -> bool:
    """Write an output for each valid input, and return whether nothing failed."""
    jobs = [
        _plan_job(inputs, index, destinations, threshold)
        for index in range(len(inputs))
    ]
    pixel_counts = [count for job in jobs for count in job.pixel_counts]
    worker_count = choose_worker_count(pixel_counts, job_count)
    # Lazy, so that the remaining pages of a failed input are skipped.
    tasks = (task for job in jobs for task in job.tasks if job.error is None)
    processor = WorkerPool(tasks, worker_count) if worker_count > 1 else PageProcessor()
    with closing(processor), closing(Progress(pixel_counts)) as progress:
        batch = _Batch(destinations, processor.process_page, progress)
        for job in jobs:
            batch.run_job(job)
    is_report_ok = not batch.report or _save_report(batch.report, destinations)
    return is_report_ok and all(job.error is None for job in jobs)


def choose_worker_count(pixel_counts: list[int], job_count: int | None) -> int:
    if job_count is None:
        memory_limit = MAX_CONCURRENT_PIXELS // max(pixel_counts, default=1)
        job_count = min(os.process_cpu_count() or 1, memory_limit)
    return max(1, min(job_count, len(pixel_counts)))


def _plan_job(
    inputs: Sequence[Path],
    index: int,
    destinations: Destinations,
    threshold: float | None,
) -> _FileJob:
    """Validate an input's headers and its output's path, without decoding pixels."""
    job = _FileJob(inputs[index], f"[{index + 1}/{len(inputs)}]")
    try:
        with open_document(job.source) as document:
            info = document.info
        target = destinations.get_target(job.source, info.format_name)
        destinations.validate_target(target)
        suffix = target.suffix.lower()
        job.output = target, select_writer(info, FORMATS_BY_SUFFIX[suffix])
    except Exception as error:
        job.error = describe_error(error)
        return job
    needs_report = destinations.report is not None
    job.pixel_counts = info.pixel_counts
    job.tasks = [
        PageTask(index, job.source, page_index, suffix, threshold, needs_report)
        for page_index in range(info.page_count)
    ]
    return job


@dataclass
class _Batch:
    destinations: Destinations
    process_page: Callable[[PageTask], PageResult]
    progress: Progress
    report: Report | None = None  # of the written page that changed most

    def run_job(self, job: _FileJob) -> None:
        # A page is reported only after its whole file is written.
        page_messages: list[tuple[str, str, list[str]]] = []
        previous_report = self.report
        if job.output:
            target, writer = job.output
            try:
                with self.destinations.create_output(target, job.source) as file:
                    writer.write_pages(self._encode_pages(job, page_messages), file)
            except Exception as error:
                job.error, self.report = describe_error(error), previous_report
                self.progress.advance(len(job.tasks) - job.finished_count)
        with self.progress.hide_bar():
            if job.error is not None:
                print_diagnostic(f"{job.source}: {job.error}")
                return
            for label, summary, notices in page_messages:
                for notice in notices:
                    print_diagnostic(f"{label}: note: {notice}")
                print_result(f"{label} -> {target}: {summary}")

    def _encode_pages(
        self, job: _FileJob, page_messages: list[tuple[str, str, list[str]]]
    ) -> Iterator[Any]:
        for task, pixel_count in zip(job.tasks, job.pixel_counts, strict=True):
            label = str(job.source)
            if len(job.tasks) > 1:
                label += f", page {task.page_index + 1} of {len(job.tasks)}"
            self.progress.start_page(f"{job.position} cleaning {label}", pixel_count)
            result = self.process_page(task)
            page_messages.append((label, result.summary, result.notices))
            if data := result.report_data:
                report = Report(
                    job.source, label, result.summary, data, data.count_changes()
                )
                if not self.report or report.change_count > self.report.change_count:
                    self.report = report
            job.finished_count += 1
            self.progress.advance()
            yield result.encoded


def _save_report(report: Report, destinations: Destinations) -> bool:
    assert destinations.report is not None
    try:
        with destinations.create_file(destinations.report, report.source) as file:
            write_report(report, file)
    except Exception as error:
        print_diagnostic(f"no report: {describe_error(error)}")
        return False
    print_result(f"{report.label} -> {destinations.report}: report")
    return True

"""Data parallelism: each process holds the whole model, and takes a share of the rows."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar, cast

import torch
from accelerate import Accelerator
from accelerate.utils import InitProcessGroupKwargs, broadcast_object_list
from torch import Tensor

T = TypeVar("T")

# The others wait while the leader uploads, or sits out an outage. NCCL would allow ten minutes.
PATIENCE = InitProcessGroupKwargs(timeout=timedelta(days=1))


class Team:
    """The processes of one `accelerate launch`, or this one alone.

    The model is not wrapped in DistributedDataParallel. Shares differ in their number of runs, and
    may be empty, and an adapter's gradient is small enough to be summed once in each step.
    """

    def __init__(self, cpu: bool) -> None:
        self._accelerator = Accelerator(cpu=cpu, kwargs_handlers=[PATIENCE])
        self.device: torch.device = self._accelerator.device
        self.size: int = self._accelerator.num_processes
        self.leads: bool = self._accelerator.is_main_process

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self._accelerator.process_index :: self.size]

    def sum(self, tensor: Tensor) -> Tensor:
        return self._accelerator.reduce(tensor, "sum")

    def ask_leader(self, question: Callable[[], T]) -> T:
        """The leader alone calls `question`, and every process gets its answer."""
        return cast(T, broadcast_object_list([question() if self.leads else None])[0])

    def disband(self) -> None:
        self._accelerator.end_training()

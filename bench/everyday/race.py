"""Times one case under Adjoin and under each tuning of JAX, in turns."""

from collections.abc import Sequence
from dataclasses import dataclass

from everyday.kernel import Case
from everyday.workers import Worker
from measure import BenchmarkError, require_agreement
from suites import Settings

# Short turns let a burst of noise fall on all sides alike.
TURNS_IN_A_PASS = 2
SHARE_OF_A_TURN = 0.25


@dataclass(frozen=True)
class Times:
    steady: float
    first_call: float


@dataclass(frozen=True)
class Outcome:
    case: str
    ours: Times
    jax: Times | None
    # Why a tuning of JAX did not count, where another did.
    remarks: Sequence[str] = ()


def race(case: Case, ours: Worker, peers: Sequence[Worker], settings: Settings) -> Outcome:
    """Fails unless Adjoin's result is that of JAX under at least one tuning."""
    first_calls: dict[Worker, float] = {}
    first_calls[ours], expected = ours.compile(case.name)
    tolerance = case.kernel.tolerance()
    remarks = []
    for peer in peers:
        try:
            seconds, digest = peer.compile(case.name)
            require_agreement(f"the digest of {peer.tool.name}", expected, digest, tolerance, 0)
            first_calls[peer] = seconds
        except BenchmarkError as error:
            remarks.append(str(error))
    if peers and len(remarks) == len(peers):
        raise BenchmarkError(remarks[0])

    turns = [
        {worker: worker.time(SHARE_OF_A_TURN * settings.seconds) for worker in first_calls}
        for _ in range(TURNS_IN_A_PASS * settings.passes)
    ]

    def best(workers: Sequence[Worker]) -> Times:
        steady = min(turn[worker] for turn in turns for worker in workers)
        return Times(steady, min(first_calls[worker] for worker in workers))

    agreeing = [peer for peer in peers if peer in first_calls]
    return Outcome(case.name, best([ours]), best(agreeing) if agreeing else None, remarks)

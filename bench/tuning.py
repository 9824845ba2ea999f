"""Gives every peer its quickest settings, and the loosest tolerance that is accurate enough."""

import math
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from softmanifold._benchmark.timing import Timed, timed

# Tolerances are powers of ten, with this many digits.
FEWEST_DIGITS, MOST_DIGITS = 0, 14
# A run is cut off at this multiple of the best peer's time, since it can no longer set the ratio.
# Quick runs are left to finish, and none may exceed the race's cap.
PATIENCE, QUICK_SECONDS, CAP_SECONDS = 2, 0.2, 6


@dataclass(frozen=True)
class Peer:
    """`solve(problem, tolerance, **settings)` returns weights, or None if it admits failure.

    The search starts at a tolerance of `digits`, which affects only how long it takes. With None
    the peer stops by a rule of its own, and `solve` takes no tolerance.
    """

    name: str
    solve: Callable
    digits: int | None = None
    variants: tuple[dict, ...] = ({},)


@dataclass(frozen=True)
class Entry:
    """A peer's outcome: "accurate", "cut off" (`run.seconds` is then a lower bound), "fails" by
    its own account, or "wrong" even at the tightest tolerance."""

    outcome: str
    run: Timed
    function: Callable
    settings: str


def within(seconds, function):
    """Time a function, or return None if it takes too long. Only a process can be stopped in C."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work():
        sender.send("started")
        sender.send(timed(function))

    process = context.Process(target=work)
    process.start()
    # With this end closed, a peer that crashes raises EOFError and does not pass for a slow one.
    sender.close()
    try:
        receiver.recv()
        return receiver.recv() if receiver.poll(seconds) else None
    finally:
        process.kill()
        process.join()
        receiver.close()


def _attempt(peer, problem, settings, limit, digits):
    tolerance = [] if digits is None else [10.0**-digits]
    function = partial(peer.solve, problem, *tolerance, **settings)
    words = [f"{name}={value}" for name, value in settings.items()]
    words += [f"tolerance={value:g}" for value in tolerance]
    run, agreement = within(limit, function), problem.agreement
    if run is None:
        outcome, run = "cut off", Timed(limit, None)
    elif run.result is None:
        outcome = "fails"
    else:
        is_accurate = agreement.difference(run.result, None) <= agreement.tolerance
        outcome = "accurate" if is_accurate else "wrong"
    return Entry(outcome, run, function, ", ".join(words))


def _loosest(attempt, digits):
    """Return the entry at the loosest tolerance that does not give a wrong answer.

    A cut-off is thus a true lower bound: the next looser tolerance finished, and was not enough.
    """
    entry = attempt(digits)
    if digits is None:
        return entry
    if entry.outcome == "wrong":
        for tighter in range(digits + 1, MOST_DIGITS + 1):
            if (entry := attempt(tighter)).outcome != "wrong":
                break
        return entry
    for looser in range(digits - 1, FEWEST_DIGITS - 1, -1):
        if (candidate := attempt(looser)).outcome == "wrong":
            break
        entry = min(candidate, entry, key=_rank)
    return entry


def _rank(entry):
    return ["accurate", "cut off", "wrong", "fails"].index(entry.outcome), entry.run.seconds


def tune(peers, problem, cap=CAP_SECONDS):
    """Return each peer's best entry, by name. Listing the likely winner first saves time."""
    entries, best = {}, math.inf
    for peer in peers:
        found = []
        for settings in peer.variants:
            limit = min(cap, max(QUICK_SECONDS, PATIENCE * best))
            found.append(_loosest(partial(_attempt, peer, problem, settings, limit), peer.digits))
            if found[-1].outcome == "accurate":
                best = min(best, found[-1].run.seconds)
        entries[peer.name] = min(found, key=_rank)
    return entries

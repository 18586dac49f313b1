"""Loads the embedder and embeds a task's cases while the run gets on with its replays."""

import math
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait

from dsagent.casebank.bank import CaseBank


class _Stopped(Exception):
    pass


class Warming:
    def __init__(self, bank: CaseBank, kind: str, traits: Collection[str]) -> None:
        self._activity, self._stopped = "loading the embedder", False
        # The exit waits for a pool's thread. A process that ended while torch computed in a daemon would abort.
        pool = ThreadPoolExecutor(1)
        self._work = pool.submit(self._warm, bank, kind, traits)
        pool.shutdown(wait=False)

    def stop(self) -> None:
        """The work ends after the texts that are being embedded."""
        self._stopped = True

    def wait(self, progress: Callable[[str], None], seconds: float = math.inf) -> bool:
        """Returns False if the work is not done after `seconds`, and raises whatever went wrong in it."""
        deadline = time.monotonic() + seconds
        while not wait([self._work], timeout=0.1).done:
            if time.monotonic() > deadline:
                return False
            progress(self._activity)
        self._work.result()
        return True

    def _warm(self, bank: CaseBank, kind: str, traits: Collection[str]) -> None:
        if wanted := [case for case in bank.cases() if "insight" in case.banks and case.suits(kind, traits)]:
            bank.warm()
            bank.prepare(wanted, self._report)

    def _report(self, activity: str) -> None:
        if self._stopped:
            raise _Stopped
        self._activity = activity

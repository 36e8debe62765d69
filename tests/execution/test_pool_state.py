"""The pool's decisions, against a simulated batch system."""

import itertools
import math
import random
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fansbench.execution.clusters.pool_state import PoolState, Refusal
from fansbench.execution.clusters.systems.base import JobId, JobState, Phase
from fansbench.execution.progress import Activity

WALLTIME, SIZE = 900, 4


@dataclass
class Life:
    submitted: float
    starts: float
    connects: float
    stops: float
    fate: str  # "expires", "is killed", "is suspended", "loses its node" or "cannot start"
    restarts: float = math.inf  # its only worker does, for half a minute
    cancelled: float = math.inf

    def has_workers(self, now):
        is_restarting = 0 <= now - self.restarts < 30
        return self.connects <= now < min(self.stops, self.cancelled) and not is_restarting

    def phase(self, now):
        if not self.submitted <= now < self.cancelled:
            return None
        if now < self.stops:
            return Phase.WAITING if now < self.starts else Phase.RUNNING
        return {"is suspended": Phase.SUSPENDED, "loses its node": Phase.RUNNING}.get(self.fate)


class Site:
    """It lists no ended job, and its listing is `lag` seconds old."""

    def __init__(self, seed, fates, lag=0, limit=math.inf, flaky=0.0, marks_exits=True):
        self.rng, self.fates, self.lag, self.limit = random.Random(seed), fates, lag, limit
        self.flaky, self.marks_exits = flaky, marks_exits
        self.pool, self.lives = PoolState(WALLTIME, 0), {}
        self.listings, self.refusals, self.endings = [], [], []

    def play(self, seconds):
        """Gives the time at which the pool gave up, if it did."""
        pool = self.pool
        for now in range(0, seconds, 2):
            held = {each.name: self.lives[each.name] for each in pool.jobs}
            working = {name for name, life in held.items() if life.has_workers(now)}
            exited = {k for k, v in held.items() if now >= v.stops and not v.phase(now)}
            endings = pool.observe(now, working, exited if self.marks_exits else ())
            if pool.wants_listing(now):
                endings += pool.listed(now, self.listing(now))
            for each in endings:
                self.lives[each.job.name].cancelled = now
            self.endings += endings
            if any(each.is_fatal for each in endings):
                return now
            while pool.wants_job(now, SIZE):
                if self.submit(now):
                    return now
        return None

    def listing(self, now):
        self.listings.append(now)
        phases = {JobId(name): life.phase(now - self.lag) for name, life in self.lives.items()}
        states = {job: JobState(phase, phase.name) for job, phase in phases.items() if phase}
        return None if self.rng.random() < self.flaky else states

    def submit(self, now):
        rng, in_queue = self.rng, sum(bool(each.phase(now)) for each in self.lives.values())
        if in_queue >= self.limit or rng.random() < self.flaky:
            self.refusals.append(now)
            return self.pool.refused(now, Refusal("too many", is_temporary=True))
        name, fate = str(len(self.lives)), rng.choice(self.fates)
        starts = now + rng.choice([0, 0, rng.uniform(0, 1500)]) * (fate != "cannot start")
        connects = starts + rng.uniform(2, 90)
        stops = starts + WALLTIME if fate == "expires" else connects + rng.uniform(5, 500)
        life = Life(now, starts, connects, stops, fate, connects + rng.uniform(4, 2000))
        if fate == "cannot start":
            life.connects, life.stops = math.inf, starts + 1
        self.lives[name] = life
        return self.pool.accepted(now, name, JobId(name))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    seed=st.integers(0, 2**32),
    lag=st.integers(0, 240),
    limit=st.sampled_from([1, 3, math.inf]),
    flaky=st.sampled_from([0, 0.3]),
    marks_exits=st.booleans(),
)
def test_the_pool_holds_up_on_a_busy_site(seed, lag, limit, flaky, marks_exits):
    fates = ["expires", "expires", "is killed", "is suspended", "loses its node"]
    site, end = Site(seed, fates, lag, limit, flaky, marks_exits), 8000
    assert site.play(end) is None
    assert all(b - a >= 10 for a, b in itertools.pairwise(site.listings))
    assert len(site.refusals) <= end / 60 + 5 * len(site.lives)
    assert len(site.pool.jobs) <= SIZE
    assert len(site.lives) >= 3
    assert len({each.job.name for each in site.endings}) == len(site.endings)
    for name, life in site.lives.items():
        assert life.cancelled >= life.stops, "a healthy job was cancelled"
        assert life.cancelled <= life.stops + lag + 200 or life.stops + lag + 200 > end
        if life.cancelled < end and not lag:
            assert (name in site.pool.expired) == (life.fate == "expires")


def test_it_asks_less_when_nothing_changes():
    pool, asked = PoolState(None, 0), []
    pool.accepted(0, "a", JobId("1"))
    for now in range(3600):
        if pool.wants_listing(now):
            asked.append(now)
            assert not pool.listed(now, {JobId("1"): JobState(Phase.WAITING, "Priority")})
    assert (asked[:2], asked[-1] - asked[-2]) == ([2, 12], 60)
    text = "0 worker(s), 1 job(s) waiting in the queue (Priority)"
    assert pool.describe(0) == Activity(text, is_waiting=True)
    pool.observe(3600, {"a"}, ())
    assert not pool.wants_listing(9999)


@pytest.mark.parametrize("is_released", [True, False])
def test_a_job_that_stays_blocked_for_ten_minutes_has_ended(is_released):
    pool = PoolState(None, 0)
    pool.accepted(0, "a", JobId("1"))
    held = {JobId("1"): JobState(Phase.BLOCKED, "H")}
    assert not pool.listed(590, held)
    assert "waiting in the queue (H)" in pool.describe(0).text
    if is_released:
        assert not pool.listed(610, {JobId("1"): JobState(Phase.WAITING, "Q")})
    else:
        (ending,) = pool.listed(610, held)
        assert ending.how == "ended before a worker connected (H)"


@pytest.mark.parametrize(("marks_exits", "seconds"), [(True, 10), (False, 1300)])
def test_jobs_that_cannot_start_end_the_run(marks_exits, seconds):
    assert Site(0, ["cannot start"], lag=60, marks_exits=marks_exits).play(9999) <= seconds


def test_a_bad_node_does_not_end_a_run_that_others_serve():
    site = Site(0, ["cannot start"])
    site.lives["good"] = Life(0, 0, 0, math.inf, "expires")
    site.pool.accepted(0, "good", JobId("good"))
    assert site.play(3000) is None
    assert len(site.lives) < 50


def test_only_a_refusal_that_may_pass_is_waited_out():
    assert PoolState(None, 0).refused(0, Refusal("invalid partition", is_temporary=False))
    assert 3600 <= Site(0, [], limit=0).play(9999) <= 3900

"""From the variance in a pilot study to the power of a study with more readers and cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special, stats

from mammogaze.core.arrays import Floats
from mammogaze.stats.mrmc import safe_df
from mammogaze.stats.significance import CONFIDENCE
from mammogaze.stats.two_way_jackknife import Estimate, estimate, leaving_out


@dataclass(frozen=True)
class Variances:
    """The parts of an estimate's variance, at the size of the pilot that gave it.

    readers_df, cases_df: an outcome that few cases hold has fewer than the pilot's size suggests.
    """

    by_reader: float
    by_case: float
    by_both: float
    readers_df: float
    cases_df: float

    @classmethod
    def of(cls, replicates: Floats, shares: Sequence[Floats]) -> Self:
        """From the arguments of `two_way_jackknife.estimate`, whose variance is the parts' sum."""
        cases = estimate(replicates, shares, fixed_readers=True)
        readers = estimate(replicates.T, [each.T for each in shares], fixed_readers=True)
        whole = estimate(replicates, shares).se ** 2
        by_reader, by_case = (max(whole - other.se**2, 0.0) for other in (cases, readers))
        by_both = max(whole - by_reader - by_case, 0.0)
        return cls(by_reader, by_case, by_both, readers.df, cases.df)

    def study(
        self, effect: float, growth: tuple[float, float], rng: np.random.Generator
    ) -> Estimate:
        """Simulate and analyse a study with `growth` times the pilot's readers, and its cases.

        It is a table of readers × cases, as many of each as are effective, with normal parts.
        """
        sizes = (self.readers_df + 1) * growth[0], (self.cases_df + 1) * growth[1]
        readers, cases = (max(round(size), 2) for size in sizes)
        by_reader, by_case = readers / growth[0], cases / growth[1]
        table = (
            rng.normal(effect, (self.by_reader * by_reader) ** 0.5, (readers, 1))
            + rng.normal(0, (self.by_case * by_case) ** 0.5, cases)
            + rng.normal(0, (self.by_both * by_reader * by_case) ** 0.5, (readers, cases))
        )
        ones = np.ones_like(table)
        sums, counts = (leaving_out(leaving_out(each, 0), 1) for each in (table, ones))
        return estimate(sums / counts, [ones])


@dataclass(frozen=True)
class MultiReaderPilot:
    """The Obuchowski–Rockette parameters of a pilot in which all readers had every condition."""

    ms_tr: float
    var: float
    cov1: float
    cov2: float
    cov3: float
    cases: int

    def power(self, difference: float, readers: int, cases: int) -> float:
        """Of the test of two conditions, readers and cases random (Hillis, Obuchowski, Berbaum).

        With H = max(Cov2 − Cov3, 0) and σ²_TR = max(MS(TR) − Var + Cov1 + H, 0), the planned
        MS(TR) is σ²_TR + (c*/c)(Var − Cov1 − H), and the test's error D adds r (c*/c) H. Then F
        is noncentral, with parameter r d² / 2D, on 1 and (r − 1)(D / MS(TR))² df, or the
        fewer that our test has below four readers.
        """
        shared = max(self.cov2 - self.cov3, 0.0)
        own = self.var - self.cov1 - shared
        ms_tr = max(self.ms_tr - own, 0.0) + self.cases / cases * max(own, 0.0)
        error = ms_tr + readers * self.cases / cases * shared
        df = safe_df((readers - 1) * (error / max(ms_tr, 1e-4 * error)) ** 2, readers - 1)
        critical, centre = special.fdtri(1, df, CONFIDENCE), readers * difference**2 / (2 * error)
        return float(1 - stats.ncf.cdf(critical, 1, df, centre))

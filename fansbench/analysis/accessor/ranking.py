"""The methods of `ds.fans` that rank methods over several data sets."""

import pandas as pd

from ..stats import leaderboard, ranks
from .base import Accessor


class Ranking(Accessor):
    def ranks(
        self, metric: str | None = None, *, higher_is_better: bool | None = None
    ) -> pd.DataFrame:
        """Rank the methods on each data set, and average the ranks.

        This works on any Dataset with the dimensions ``classifier`` and ``dataset``. Repetitions
        and folds are averaged first, and other dimensions must be selected. Where a method failed,
        it takes the score of `majority`. Unfinished cells are left out for all. Both warn.

        Parameters
        ----------
        metric : str, optional
            A variable of the Dataset; by default the study's primary metric.
        higher_is_better : bool, optional
            Needed for a metric of your own.

        Returns
        -------
        DataFrame
            By method, best first: ``mean_rank``, the ``mean`` of the metric, how often it is first
            or tied for first (``firsts``), and the number ``n`` of data sets.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])
        >>> ds = xr.Dataset({"accuracy": values}, {"classifier": ["old", "new"]})
        >>> ds.fans.ranks()["mean_rank"].round(2).to_dict()
        {'new': 1.17, 'old': 1.83}
        """
        metric = self._or_primary(metric)
        return ranks.mean_ranks(self._scores(metric, higher_is_better)).rename_axis(columns=metric)

    def leaderboard(
        self, metric: str | None = None, *, higher_is_better: bool | None = None
    ) -> pd.DataFrame:
        """Give each method an Elo rating, from its wins on the data sets that `ranks` uses.

        Every two methods play one game on each data set, and a tie is half a win. A lead of 400
        points means odds of 10 to 1. The method `forest` is at 1000, or without it the mean is.

        Parameters
        ----------
        metric, higher_is_better
            As for `ranks`.

        Returns
        -------
        DataFrame
            By method, best first: ``elo``, with ``low`` and ``high`` of its 95% bootstrap interval
            over the data sets; ``win_rate``, the share of its games that it won;
            ``improvability``, the mean share of its error that the best method on each data set
            avoids, which is NaN if the metric gives no error; and ``mean_rank``.

        References
        ----------
        Erickson et al., "TabArena: A Living Benchmark for Machine Learning on Tabular Data", 2025.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])
        >>> ds = xr.Dataset({"accuracy": values}, {"classifier": ["forest", "new"]})
        >>> ds.fans.leaderboard()["elo"].round().to_dict()
        {'new': 1191.0, 'forest': 1000.0}
        """
        metric = self._or_primary(metric)
        scores = self._scores(metric, higher_is_better)
        return leaderboard.leaderboard(scores, metric).rename_axis(columns=metric)

    def friedman(
        self,
        metric: str | None = None,
        *,
        higher_is_better: bool | None = None,
        alpha: float = 0.05,
    ) -> pd.Series:
        """Test whether the methods' mean ranks differ at all.

        Parameters
        ----------
        metric, higher_is_better
            As for `ranks`.
        alpha : float, default=0.05
            The level of the critical difference.

        Returns
        -------
        Series
            Friedman's χ² ``statistic``, corrected for ties, and its ``p``; Nemenyi's
            ``critical_difference``; ``iman_davenport`` and ``p_iman_davenport``, the F form of the
            test; and the numbers of ``methods`` and ``datasets``.

        References
        ----------
        Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", JMLR 7, 2006.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.7] * 4, [0.8] * 4, [0.9] * 4])
        >>> float(xr.Dataset({"accuracy": values}).fans.friedman()["statistic"])
        8.0
        """
        metric = self._or_primary(metric)
        return ranks.friedman(self._scores(metric, higher_is_better), alpha).rename(metric)

    def wins(
        self, a: str, metric: str | None = None, *, higher_is_better: bool | None = None
    ) -> pd.DataFrame:
        """Set one method against each of the others, over the data sets that `ranks` uses.

        Parameters
        ----------
        a : str
            The label of a method.
        metric, higher_is_better
            As for `ranks`.

        Returns
        -------
        DataFrame
            By rival: the ``wins``, ``ties`` and ``losses`` of `a`, the mean ``difference``, and
            ``p`` of Wilcoxon's signed-rank test. ``p_holm`` is adjusted over these rivals, whereas
            the diagram and ``table(of="pairs")`` adjust over all pairs.

        References
        ----------
        Benavoli, Corani and Mangili, "Should We Really Use Post-Hoc Tests Based on Mean-Ranks?",
        JMLR 17, 2016.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])
        >>> ds = xr.Dataset({"accuracy": values}, {"classifier": ["old", "new"]})
        >>> ds.fans.wins("new").loc["old", ["wins", "ties", "losses", "p"]].tolist()
        [2.0, 1.0, 0.0, 0.5]
        """
        metric = self._or_primary(metric)
        return ranks.wins(self._scores(metric, higher_is_better), a).rename_axis(columns=metric)

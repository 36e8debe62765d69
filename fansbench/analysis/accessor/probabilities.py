"""The methods of `ds.fans` that judge the predicted probabilities."""

from typing import Any

import pandas as pd

from ..kept_predictions import PredictionSource
from ..stats.calibration import calibration
from ..stats.thresholds import thresholds
from .base import Accessor


class Probabilities(Accessor):
    def thresholds(
        self, at: Any = None, *, positive: Any = None, predictions: PredictionSource = None
    ) -> pd.DataFrame:
        """Tabulate what each method achieves if a probability from a threshold up is positive.

        Parameters
        ----------
        at : float or list of float, optional
            The thresholds, between 0 and 1. By default round ones around the prevalence, and 0.5.
        positive : class label, optional
            The class to set against the rest; by default the study's, or else the rarer of two.
            More than two need it.
        predictions : path or DataFrame, optional
            A run folder, or what `load_predictions` gives. By default the Dataset's own.

        Returns
        -------
        DataFrame
            Indexed as `summary`, and by ``threshold``, for the methods that have probabilities:
            ``sensitivity``, ``specificity``, ``precision`` and ``net_benefit``, beside the net
            benefit of ``treat_all`` and ``treat_none``. They are counted over all test rows.
            ``positive`` names the class.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["Bayes"], repetitions=1)
        >>> ds = fansbench.run(study, predictions=True, progress=False)
        >>> ds.fans.thresholds([0.2, 0.5]).index.tolist()
        [('Bayes', 0.2), ('Bayes', 0.5)]
        """
        return thresholds(self._dataset, predictions, at, positive)

    def calibration(
        self,
        *,
        positive: Any = None,
        confidence: float = 0.95,
        predictions: PredictionSource = None,
    ) -> pd.DataFrame:
        """Estimate the calibration slope and intercept of each method that has probabilities.

        Parameters
        ----------
        positive : class label, optional
            The class to set against the rest. By default the study's positive class, or else the
            rarer of two. With more than two classes, it is the likeliest class of each row.
        confidence : float, default=0.95
            The level of the intervals.
        predictions : path or DataFrame, optional
            As for `thresholds`.

        Returns
        -------
        DataFrame
            Indexed as `summary`. The ``slope`` should be 1, and is below it where probabilities
            are too extreme. The ``intercept`` should be 0, and is below it where they are too
            high. Each has its ``_low`` and ``_high``. ``certain`` is the share of probabilities
            that are exactly 0 or 1, which have no logit and are left out of the slope.
            ``positive`` names the class, and is None for the likeliest.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["knn"], repetitions=1)
        >>> ds = fansbench.run(study, predictions=True, progress=False)
        >>> list(ds.fans.calibration())[:3]
        ['slope', 'slope_low', 'slope_high']
        """
        return calibration(self._dataset, predictions, positive, confidence)

"""`ds.fans`: answers from a Dataset of results, or from any `.sel()` of one."""

from .estimates import Estimates
from .outputs import Outputs
from .probabilities import Probabilities
from .ranking import Ranking


class FansAccessor(Estimates, Ranking, Probabilities, Outputs):
    """The methods of `ds.fans`.

    A DataFrame about one metric has that metric as `columns.name`, and a Series as its `name`.
    """

"""Fast, checked random draws from any density.

    planck = entrodraw.Distribution("x^3/(exp(x)-1)", (0, np.inf))
    energies = planck.rvs(10**6, rng=1)

A constructor returns a sampler that meets its tolerance, or raises `Error`. A sampler is immutable,
so threads may share it.
"""

from . import maxent
from ._core import Bins, Engine, LegendreSeries, Lines, Table
from ._core import version as __version__
from ._errors import Cancelled, Error, FileError, InvalidArgument, LimitExceeded
from ._estimation import (
    Calibration,
    estimate,
    estimate_calibration,
    estimate_conditional,
    estimate_family,
    estimate_input,
    estimate_joint,
    estimate_network,
    estimate_noise,
    estimate_output,
    transformed,
)
from ._families import CorrelatedFamily, DiscreteFamily, Family, JointFamily
from ._functions import log_density
from ._model import Integral, Model, Plot, from_bytes, load, save
from ._multivariate import Conditional, Multivariate, Network, integrate
from ._options import FileOptions, Options, integer
from ._tables import (
    bins,
    legendre_series,
    lines,
    read_bins,
    read_columns,
    read_lines,
    read_table,
    table,
)
from ._univariate import Discrete, Distribution

__all__ = [
    "Bins",
    "Calibration",
    "Cancelled",
    "Conditional",
    "CorrelatedFamily",
    "Discrete",
    "DiscreteFamily",
    "Distribution",
    "Engine",
    "Error",
    "Family",
    "FileError",
    "FileOptions",
    "Integral",
    "InvalidArgument",
    "JointFamily",
    "LegendreSeries",
    "LimitExceeded",
    "Lines",
    "Model",
    "Multivariate",
    "Network",
    "Options",
    "Plot",
    "Table",
    "__version__",
    "bins",
    "estimate",
    "estimate_calibration",
    "estimate_conditional",
    "estimate_family",
    "estimate_input",
    "estimate_joint",
    "estimate_network",
    "estimate_noise",
    "estimate_output",
    "from_bytes",
    "integer",
    "integrate",
    "legendre_series",
    "lines",
    "load",
    "log_density",
    "maxent",
    "read_bins",
    "read_columns",
    "read_lines",
    "read_table",
    "save",
    "table",
    "transformed",
]

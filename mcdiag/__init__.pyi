# The public names. Each is imported when it is first used.

from . import datasets
from .advice.diagnosis import Diagnosis
from .api.choosing import compare, diagnose, select, simulate
from .api.diagnostics import collin, pca, sparse_pca, vif
from .api.models import glm, lasso, ols, pcr, pls, ridge, sparse_pcr, wrap
from .design.sources.from_correlation import from_correlation
from .design.sources.from_covariance import from_covariance
from .diagnostics.collin import Collin
from .diagnostics.components.pca import PCA
from .diagnostics.components.sparse_pca import SparsePCA
from .diagnostics.diagnosis.dependencies import Dependency
from .diagnostics.diagnosis.findings import Finding
from .diagnostics.estimable import Estimable
from .diagnostics.importance.shares import Importance
from .diagnostics.overall import Overall
from .diagnostics.stability import Stability
from .diagnostics.vif import VIF
from .errors import DataError, FormulaError, McdiagError, McdiagWarning
from .models.glm.model import GLM
from .models.glm.results import FirthResults, GLMResults
from .models.ols.model import OLS
from .models.ols.results import OLSResults
from .progress import show_progress
from .remedies.bootstrap import Bootstrap
from .remedies.comparison.compare import Comparison
from .remedies.selection.result import Selection
from .remedies.selection.subsets import Subsets
from .remedies.simulation.result import Simulation
from .remedies.suggest_rows import SuggestedRows
from .report.summary import Summary
from .results.bias_variance import BiasVariance
from .results.lasso import Lasso, LassoResults
from .results.pcr import PCR, PCRResults
from .results.pls import PLS, PLSResults
from .results.restricted import RestrictedResults
from .results.results import Results
from .results.ridge import Ridge, RidgeResults
from .results.shrunken import ShrunkenGLMResults
from .results.sparse_pcr import SparsePCR, SparsePCRResults
from .results.trace import Trace

__version__: str

__all__ = [
    "GLM",
    "OLS",
    "PCA",
    "PCR",
    "PLS",
    "VIF",
    "BiasVariance",
    "Bootstrap",
    "Collin",
    "Comparison",
    "DataError",
    "Dependency",
    "Diagnosis",
    "Estimable",
    "Finding",
    "FirthResults",
    "FormulaError",
    "GLMResults",
    "Importance",
    "Lasso",
    "LassoResults",
    "McdiagError",
    "McdiagWarning",
    "OLSResults",
    "Overall",
    "PCRResults",
    "PLSResults",
    "RestrictedResults",
    "Results",
    "Ridge",
    "RidgeResults",
    "Selection",
    "ShrunkenGLMResults",
    "Simulation",
    "SparsePCA",
    "SparsePCR",
    "SparsePCRResults",
    "Stability",
    "Subsets",
    "SuggestedRows",
    "Summary",
    "Trace",
    "collin",
    "compare",
    "datasets",
    "diagnose",
    "from_correlation",
    "from_covariance",
    "glm",
    "lasso",
    "ols",
    "pca",
    "pcr",
    "pls",
    "ridge",
    "select",
    "show_progress",
    "simulate",
    "sparse_pca",
    "sparse_pcr",
    "vif",
    "wrap",
]

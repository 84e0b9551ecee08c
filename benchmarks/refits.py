"""Jobs that fit a model many times, beside R. Its draws are not ours, so a bootstrap agrees only roughly."""

import numpy as np

import mcdiag as mc
from benchmarks.glm import binary
from benchmarks.jobs import beside_r, correlated
from benchmarks.timing import timed, timed_in_r


def logit_of(table):
    return mc.glm("y ~ .", table, "binomial").fit()


def logit_selection():
    table = binary(5000, 30)
    ours, chosen = timed(lambda: logit_of(table).select("bic", "backward").results.params)
    reply = timed_in_r("step_logit", table)
    yield beside_r("logit, backward by BIC", "5,000 x 30", ours, "R ``step``", 10, reply, chosen, rtol=1e-5)


def logit_bootstrap():
    table, draws = binary(5000, 30), 300
    ours, se = timed(lambda: logit_of(table).bootstrap(draws).to_frame()["se"])
    reply = timed_in_r("boot_logit", table, draws=draws)
    job, peer = f"logit, {draws} draws", "R ``boot`` + ``glm.fit``"
    yield beside_r(job, "5,000 x 30", ours, peer, 10, reply, se, rtol=5 / np.sqrt(draws))


def tuned_lasso_bootstrap():
    """The folds keep a row's copies together, in R as here."""
    table, draws = correlated(60, 8), 200
    ours, se = timed(lambda: mc.lasso("y ~ .", table).fit().bootstrap(draws).to_frame()["se"])
    reply = timed_in_r("boot_lasso", table, draws=draws)
    job, peer = f"lasso by CV, {draws} draws", "R ``boot`` + ``cv.glmnet``"
    yield beside_r(job, "60 x 8", ours, peer, 10, reply, se, rtol=7 / np.sqrt(draws))


JOBS = [logit_selection, logit_bootstrap, tuned_lasso_bootstrap]

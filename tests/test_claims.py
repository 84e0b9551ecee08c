"""Quick versions of the studies in the manual. Each is seeded."""

from pathlib import Path

import pytest

from benchmarks.claims.studies import STUDIES

EVERY = {(study.claim, study.setting, topic): study for topic, studies in STUDIES.items() for study in studies}
LUCK = 0.04  # about one standard error of a rate from so few samples

# Where the usual figure fails by far, and the number of samples that shows it.
REPAIRED = [
    ("covers x1", "sampling weights, 200 rows, spread 2", "weights", 100),
    ("joint test rejects", "two ways, 6 by 6", "clusters", 50),
    ("joint test rejects", "CR1, the same", "clusters", 50),
    ("covers x1", "HAC, 50 periods with a trend, rho 0.5", "time", 100),
    ("covers lag(y)", "effects for 200 units of 6, rho 0.5", "time", 20),
    ("covers x1", "effects for 500 units of 6, rho 0.9", "time", 15),
    ("covers x1", "logit, 40 predictors on 200 rows, slope 2", "glm", 30),
    ("covers x1", "ridge, k = 0.3", "bootstrap", 20),
    ("settles the sign of a zero", "ridge, k = 0.3", "bootstrap", 20),
    ("covers x1", "after BIC, x1 kept", "selection", 40),
    ("a step finds a false effect", "random walks with drift", "advice", 30),
]
SOUND = [
    ("covers x1", "12 rows", "ols"),
    ("covers x1", "CR2, 6 clusters", "clusters"),
    ("covers x1", "Gaussian, 8 rows", "glm"),
    ("covers a new mean", "ridge, k = 0.3", "shrinkage"),
    ("a step finds a false effect", "a confounder, 60 rows", "advice"),
]


@pytest.mark.parametrize(("claim", "setting", "topic", "samples"), REPAIRED)
def test_the_safer_figure_holds_where_the_usual_one_fails(claim, setting, topic, samples):
    study = EVERY[claim, setting, topic]
    (usual, safer), made = study.run(samples)
    assert made == samples and study.shortfall(usual) > 0 and study.shortfall(safer) < LUCK


@pytest.mark.parametrize("key", SOUND)
def test_a_claim_holds(key):
    rates, made = EVERY[key].run(80)
    assert made == 80 and EVERY[key].shortfall(rates[-1]) < LUCK


def test_every_study_runs_and_is_in_the_manual():
    table = (Path(__file__).parents[1] / "docs" / "claims.inc").read_text()
    for (claim, setting, _), study in EVERY.items():
        assert len(study.run(1)[0]) in (1, 2)
        assert any(claim in line and setting in line for line in table.splitlines()), (claim, setting)

import numpy as np
import pytest

import bayesdr as bdr
from bayesdr.reduction import (
    LDA,
    PLS,
    SVD,
    Adaptive,
    LinearScore,
    Reduction,
    Ridge,
    Scout,
    Screened,
    Stack,
)
from bayesdr.saving.reduction import read_reduction, write_reduction

STUDY = bdr.datasets.simulate(30, 40, effect_size=1.5)


class MeanDifference(Reduction):
    def __init__(self, power=lambda slopes: slopes):
        self.power = power

    def _directions(self, X, target):
        return self.power(X.T @ target.columns)


@pytest.mark.parametrize(
    "reduction",
    [
        Stack(),
        SVD(None),
        LDA(5),
        PLS(),
        Ridge(),
        Adaptive(),
        LinearScore([2, 1]),
        Scout(1, 0),
        Screened(LDA(2), 9),
    ],
    ids=repr,
)
def test_settings_and_every_fitted_attribute_come_back(reduction):
    reduction.fit(STUDY.X.to_numpy(), STUDY.y)
    again = read_reduction(write_reduction(reduction))
    assert type(again) is type(reduction)
    assert again.term_names() == reduction.term_names()
    for name, value in vars(reduction).items():
        if not name.startswith("_") and not isinstance(value, Reduction):
            np.testing.assert_array_equal(getattr(again, name), value)


@pytest.mark.parametrize("screen", [None, 10])
def test_a_users_reduction_predicts_from_a_file_that_does_not_name_it(screen, tmp_path):
    model = bdr.BayesDRClassifier(MeanDifference(), screen=screen, n_resamples=10)
    model.fit(STUDY.X, STUDY.y).save(tmp_path / "model.nc")
    loaded, new = bdr.load(tmp_path / "model.nc"), STUDY.draw(5, 1).X
    assert b"MeanDifference" not in (tmp_path / "model.nc").read_bytes()
    assert loaded.predict_summary(new).equals(model.predict_summary(new))
    assert loaded.gene_scores().equals(model.gene_scores())
    with pytest.raises(ValueError, match="not its code"):
        loaded.fit(STUDY.X, STUDY.y)

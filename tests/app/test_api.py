import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support.studies import replace_in, write_study

import mammogaze as mg

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"truth": np.arange(40) % 2, "a": rng.normal(size=40), "b": rng.normal(size=40)}
)


def test_every_public_name_is_there_and_documented():
    assert all(getattr(mg, name).__doc__ for name in mg.__all__)


def test_a_dataframe_gives_the_numbers_of_scipy_and_scikit_learn():
    area = mg.roc(TABLE, "truth", ["a"]).tables["roc"].auc[0]
    assert area == pytest.approx(roc_auc_score(TABLE.truth, TABLE.a), abs=1e-12)
    ratio = mg.anova(TABLE, "truth", values=["b"]).tables["anova"].F[0]
    assert ratio == pytest.approx(stats.f_oneway(TABLE.b[::2], TABLE.b[1::2]).statistic, rel=1e-12)


def test_a_dataframe_gets_a_files_checks():
    with pytest.raises(mg.InputError, match=r"the DataFrame.*row 5: column 'a' is empty"):
        mg.select(TABLE.assign(a=TABLE.a.drop(3)), "truth", k=(1, 1), nulls=0, jobs=1)


def test_check_gives_problems_as_records(tmp_path):
    assert mg.check(write_study(tmp_path), jobs=1) == []
    replace_in(tmp_path / "marks.csv", "250,300", "450,300")
    [problem] = mg.check(tmp_path, jobs=1)
    assert (problem.file.name, problem.row) == ("marks.csv", 3)

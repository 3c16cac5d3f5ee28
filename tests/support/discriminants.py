"""Fisher's discriminant by scikit-learn's refits, and tables with planted features."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score


def fitted(values, truth):
    return LinearDiscriminantAnalysis(priors=[0.5, 0.5], tol=1e-8).fit(values, truth)


def refitted_scores(values, truth):
    others = ~np.eye(len(truth), dtype=bool)
    return np.concatenate(
        [fitted(values[kept], truth[kept]).decision_function(values[~kept]) for kept in others]
    )


def area_of(truth, scores):
    """Rounding restores the ties that floating point has broken."""
    return roc_auc_score(truth, np.round(scores, 9))


def planted(seed, *, rows=40, features=12, shift=0.0, views=1):
    """Values, truth and patients. Half of the patients have their first two features shifted."""
    rng, patient = np.random.default_rng(seed), np.arange(rows).repeat(views)
    truth = patient % 2 == 0
    values = rng.normal(size=(rows, features))[patient] + rng.normal(0, 0.2, (len(truth), features))
    values[truth, :2] += shift
    return values, truth, patient

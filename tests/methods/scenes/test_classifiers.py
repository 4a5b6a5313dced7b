import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from ilcseg.methods.scenes.logistic import fit_one_against_rest, log_posterior
from ilcseg.methods.scenes.naive_bayes import fit_naive_bayes, log_joint


@pytest.fixture
def samples():
    random = np.random.default_rng(0)
    labels = random.choice([0, 2, 3], 300, p=[0.6, 0.3, 0.1])
    return random.random((300, 7)) * random.uniform(0.3, 1, (4, 7))[labels], labels


def test_naive_bayes_matches_scikit_learn(samples):
    signatures, labels = samples
    theirs = GaussianNB(var_smoothing=0).fit(signatures, labels)
    ours = log_joint(
        signatures, **fit_naive_bayes(signatures, labels, 0), priors=theirs.class_prior_
    )
    np.testing.assert_allclose(ours, theirs.predict_joint_log_proba(signatures))


def test_the_floor_saves_a_class_of_one_region_and_a_constant_feature():
    signatures = np.array([[0.1, 0.5], [0.7, 0.5], [0.9, 0.5]])
    fitted = fit_naive_bayes(signatures, np.array([0, 1, 1]), 0.1)
    assert fitted["variances"][0, 0] == pytest.approx(0.1 * signatures[:, 0].var())
    scores = log_joint(np.array([[0.2, 1.0], [0.6, 0.0]]), **fitted, priors=np.ones(2))
    assert scores.argmax(axis=1).tolist() == [0, 1]


def test_logistic_regression_matches_scikit_learn(samples):
    signatures, labels = samples
    ours = np.exp(log_posterior(signatures, **fit_one_against_rest(signatures, labels, 2.0)))
    roots = np.sqrt(signatures)
    for column, label in enumerate([0, 2, 3]):
        theirs = LogisticRegression(C=2, tol=1e-8).fit(roots, labels == label)
        np.testing.assert_allclose(ours[:, column], theirs.predict_proba(roots)[:, 1], atol=0.005)

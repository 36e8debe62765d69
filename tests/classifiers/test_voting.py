import numpy as np

from fansbench.classifiers.common.voting import class_pairs, class_probabilities


def test_coupling_recovers_consistent_probabilities():
    truth = np.random.default_rng(0).dirichlet(np.ones(5), 50)
    pairwise = np.array([truth[:, b] / (truth[:, a] + truth[:, b]) for a, b in class_pairs(5)])
    np.testing.assert_allclose(class_probabilities(pairwise, 5), truth, atol=1e-10)


def test_the_most_probable_class_wins_the_vote():
    rng = np.random.default_rng(0)
    pairwise = np.c_[rng.random((6, 500)), rng.choice([0, 0.5, 1], (6, 300))]
    probabilities = class_probabilities(pairwise, 4)
    for row, chances in zip(probabilities, pairwise.T, strict=True):
        votes, summed = [0] * 4, [0.0] * 4
        for (a, b), chance in zip(class_pairs(4), chances, strict=True):
            votes[b if chance > 0.5 else a] += 1
            summed[a], summed[b] = summed[a] + 1 - chance, summed[b] + chance
        assert row.argmax() == max(range(4), key=lambda k: (votes[k], summed[k]))
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-12)


def test_a_binary_tie_goes_to_class_0():
    assert class_probabilities(np.array([[0.5]]), 2).argmax() == 0

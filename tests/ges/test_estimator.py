import numpy as np
import pytest

from mcges import MCGESClassifier, NaiveBayes


def ten_telling_columns(rng, n_rows, n_columns):
    y = np.arange(n_rows) % 2
    numbers = rng.normal(size=(n_rows, n_columns))
    numbers[:, :10] += 1.2 * y[:, None]
    return numbers, y


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(60, 2000), (40, 400)])
def test_on_a_wide_table_the_order_of_columns_does_not_choose_what_is_deleted(shape):
    rng = np.random.default_rng(0)
    X, y = ten_telling_columns(rng, *shape)
    new_X, new_y = ten_telling_columns(rng, 300, shape[1])
    naive = NaiveBayes().fit(X, y).score(new_X, new_y)
    assert naive > 0.75
    for order in (slice(None), slice(None, None, -1)):
        classifier = MCGESClassifier().fit(X[:, order], y)
        assert classifier.search_score_ == 1
        assert classifier.score(new_X[:, order], new_y) == pytest.approx(naive, abs=0.02)

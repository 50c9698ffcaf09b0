import numpy as np
import pandas as pd

from mcges.ges.estimator import inner_folds
from mcges.tables.encoding.training import prepare


def test_grouped_folds_keep_each_group_whole_and_share_out_a_rare_class():
    groups = np.arange(200) // 4
    labels = pd.Series(groups % 10 == 0)  # five groups in fifty
    data = prepare(pd.DataFrame({"x": ["a"] * 200}), labels, groups=groups)
    drawn = [inner_folds(5, data, seed) for seed in range(4)]
    for folds in drawn:
        assert (np.ptp(folds.reshape(50, 4), axis=1) == 0).all()
        assert np.bincount(folds, labels).tolist() == [4] * 5
    assert len({folds.tobytes() for folds in drawn}) == 4

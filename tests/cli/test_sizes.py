"""`fit --sizes`, and the limits that it measures."""

import pytest

from mcges import InputError, cross_validate, load_dataset, load_model
from mcges.api import Knowledge, fit_file
from mcges.api.sizes import sizes_below


def test_each_size_has_the_figures_of_a_fit_with_that_limit(tmp_path):
    told, table = [], load_dataset("voting", missing="category")
    table.features.join(table.labels).to_csv(tmp_path / "votes.csv", index=False)
    options = {"knowledge": Knowledge(max_features=3), "folds": 2, "tell": told.append}
    fit_file(tmp_path / "votes.csv", table.labels.name, tmp_path / "m.json", sizes=True, **options)
    assert len(load_model(tmp_path / "m.json").features_used_) == 3
    one = cross_validate(table, [{"name": "MGD", "params": {"max_features": 1}}], folds=2)
    auc, loss = (f"{one.by(measure).scores.iloc[0, 0]:.3f}" for measure in ("auc", "log_loss"))
    size, said_auc, _, said_loss, _ = told[-1].splitlines()[-1].split()
    assert (size, said_auc, said_loss) == ("1", auc, loss)


@pytest.mark.parametrize("options", [{"method": "NB"}, {"folds": 0}])
def test_what_cannot_be_measured_is_refused_before_a_file_is_written(tmp_path, options):
    (tmp_path / "t.csv").write_text("x,y\n" + "a,no\nb,yes\n" * 20)
    with pytest.raises(InputError, match="sizes"):
        fit_file(tmp_path / "t.csv", "y", tmp_path / "m.json", sizes=True, **options)
    assert not (tmp_path / "m.json").exists()


def test_the_next_smaller_size_is_always_measured():
    assert sizes_below(6, 0) == [1, 2, 3, 4, 5]
    assert sizes_below(11, 7) == [7, 8, 10]
    assert sizes_below(1, 0) == []

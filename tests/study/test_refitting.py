"""Tiny rounds reuse the scorer, and lose nothing at the end."""

import numpy as np
import pytest

from skactiverank import ActiveBipartiteRanker
from skactiverank._models import _default_scorer


@pytest.mark.slow
def test_one_row_at_a_time_refits_as_the_labels_grow(credit, monkeypatch):
    sizes, fit_blend = [], _default_scorer.fit_blend

    def counted(features, codes, y, *args, **kwargs):
        sizes.append(len(y))
        return fit_blend(features, codes, y, *args, **kwargs)

    monkeypatch.setattr(_default_scorer, "fit_blend", counted)
    ActiveBipartiteRanker(budget=150, batch_size=1, random_state=0).fit(*credit[:2])
    later = np.unique([size for size in sizes if size >= 50])
    assert later[-1] == 150
    assert len(later) < 30
    assert np.all(later[1:] <= 1.1 * later[:-1] + 1)

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign


@pytest.fixture(scope="session")
def alerts():
    """Eight simulated days of 200 rows, by id, and their labels."""
    rng, n = np.random.default_rng(0), 1600
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2026-03-01")
            + pd.to_timedelta(np.arange(n) // 200, "D"),
            "speed": rng.normal(size=n),
            "amount": rng.lognormal(4, 1, n).round(4),
            "shop": rng.choice(list("ABC"), n),
        },
        index=pd.Index([f"row-{i:05}" for i in range(n)], name="id"),
    )
    y = rng.random(n) < 1 / (1 + np.exp(4 - 2.5 * X["speed"]))
    return X, y.astype(int)


@pytest.fixture
def queue(alerts, tmp_path):
    """Return a function that works a search through its first days, 20 rows on each."""
    X, y = alerts

    def queue(n_days, lifetime=3, valued=False, reviews=20, **settings):
        def given(day):
            rows = X[200 * day : 200 * (day + 1)]
            values = rows["amount"] if valued else None
            return {"X": rows, "sample_ids": rows.index, "values": values}

        settings = {"goal": "find", "budget": 20, "random_state": 0} | settings
        campaign = Campaign.create(
            tmp_path / "c.db",
            **given(0),
            time="when",
            lifetime=lifetime,
            ranker=ActiveBipartiteRanker(**settings),
        )
        for day in range(n_days):
            campaign.append(**given(day), budget=20)
            if reviews:
                campaign.tell(y[campaign.ask(reviews).index])
        return campaign

    return queue

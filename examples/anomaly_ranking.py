"""A daily anomaly queue.

A plant gets 500 sensor readings a day, a few of which are faults, and starts with no
labels. An analyst has time for 20 a day, and a reading is worth a look for three days. This
tutorial works that queue for ten days, and says what it missed. The readings are simulated.
"""

# %% The readings
# Each row has a day and ten sensors, of which five are shown. One row in 25 is a fault, of
# one of three kinds. Others are odd but harmless. The labels in `y` stand in for the
# analyst: the campaign sees only those that it asks for.
import tempfile
from pathlib import Path

import pandas as pd

from skactiverank import ActiveBipartiteRanker, Campaign, datasets
from skactiverank.plots import DailyDisplay

X, y = datasets.make_anomalies(5000, event_rate=0.04, random_state=0)
X.insert(0, "day", pd.Timestamp("2026-03-01") + pd.to_timedelta(X.index // 500, "D"))
days = [rows for _, rows in X.groupby("day")]
print(X.iloc[:3, :6].to_string(float_format="{:.1f}".format))

# %% Work the queue
# The campaign is one file, which any later process can open. Each `append` adds the day's
# rows and its reviews, and retires the rows that are three days old. It changes nothing the
# second time, so a day that fails can be run again.
folder = tempfile.TemporaryDirectory()
campaign = Campaign.create(
    Path(folder.name, "queue.campaign"),
    days[0],
    time="day",
    lifetime=3,
    ranker=ActiveBipartiteRanker(goal="find", budget=20, random_state=0),
)
for rows in days:
    campaign.append(rows, budget=20)
    for _ in range(2):  # the morning's answers guide the afternoon's picks
        campaign.tell(y[campaign.ask(10).index])

print(campaign.daily().tail(3))
print(f"Random reviews would find about {200 * y.mean():.0f} faults in all.")
DailyDisplay.from_campaign(campaign).figure_.savefig("daily.png")

# %% What is being missed
# A few reviews were drawn at random, and the count of the faults left rests on those. So it
# is a wide range, and an estimate: it can miss.
status = campaign.status()
low, high = status.estimate.events_left_interval
waiting = campaign.rows().drop(campaign.labels().index, errors="ignore")
print(f"Found {status.n_found}. The live rows hold {low:.0f} to {high:.0f} more.")
print(f"The simulation knows that it is {y[waiting.index].sum()}.")

# %% Faults that came to light later
# A breakdown shows that a retired reading was a fault. Such a label is free, and trains the
# scorer too.
missed = y[days[0].index].drop(campaign.labels().index, errors="ignore").idxmax()
campaign.tell({missed: 1}, unasked=True)
print(f"Found {campaign.status().n_found}.")

# %% The top of the queue, with reasons
# `explain` says where to look: a contribution is what that reading adds to the log-odds
# of a fault.
ranker = campaign.ranker()
top = waiting.iloc[ranker.predict_rank(waiting).argsort()[:3]]
print(ranker.explain(top, top=2).to_string(index=False, float_format="{:.2f}".format))
folder.cleanup()

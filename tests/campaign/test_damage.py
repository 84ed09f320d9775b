"""A damaged campaign says so, and its labels can still be got out."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker, Campaign
from skactiverank._campaign import Screen, Team, offer_round, rescue_labels
from skactiverank._cli import main
from skactiverank.exceptions import CampaignError

FIXTURES = Path(__file__).parents[1] / "fixtures"
PAGE = 4096
OWNED = ["row-00000", "row-00001", "row-00002"]


@pytest.fixture(scope="module")
def sound(alerts, tmp_path_factory):
    """A queue with owned, bought, changed, unasked, disputed and erased labels."""
    X, y = alerts[0][:450], alerts[1].map({0: "fine", 1: "fraud"})
    campaign = Campaign.create(
        tmp_path_factory.mktemp("sound") / "c.db",
        X,
        y[:450].where(X.index.isin(OWNED)),
        sample_ids=X.index,
        time="when",
        lifetime=2,
        ranker=ActiveBipartiteRanker(
            goal="find", pos_label="fraud", classes=["fine", "fraud"], random_state=0
        ),
    )
    asked = campaign.ask(90).index
    campaign.tell(y[asked[:-5]], labeller="cat")
    campaign.tell({asked[0]: "fraud", asked[1]: None}, allow_changes=True)
    campaign.tell(y[3:6], unasked=True)
    campaign.erase([asked[2]])

    offer_round(campaign)
    team, (ann, bob) = Team(campaign), (Screen(name, None) for name in ("ann", "bob"))
    with team.step() as step:
        step.double_share = 1.0
    for ending in ("stands", "settled", "second undone", "first undone"):
        with team.step() as step:
            case = step.take(ann)
            step.answer(ann, case.row, 1, "stood by the door")
            if ending == "first undone":
                step.undo("ann", step.assignments.turns["ann"])
                continue
            assert step.take(bob).row == case.row
            step.answer(bob, case.row, 0)
            if ending == "second undone":
                step.undo("bob", step.assignments.turns["bob"])
            elif ending == "settled":
                step.settle(
                    "owner", case.row, 0, "", step.assignments.cases[case.row].version
                )
    campaign.ask(3)
    return campaign


@pytest.fixture
def path(tmp_path):
    return tmp_path / "damaged.db"


def contents(path):
    """Return all that a campaign shows without a fit, and what it knows of old ids."""
    campaign = Campaign.open(path)
    shown = campaign.labels(), campaign.log(), campaign.pending(), campaign.daily()
    with campaign._file.quick_step(write=False) as step:
        work = step._file.rows("work")
    old = campaign._file.archived_like([f"row-{i:05}" for i in range(200)])
    return [frame.to_csv() for frame in shown], work, old


def pages_of(path):
    """Return the first page of each table and index, and every page under ""."""
    with closing(sqlite3.connect(path)) as db:
        roots = db.execute("SELECT name, rootpage FROM sqlite_master WHERE rootpage")
        pages = {name: [root - 1] for name, root in roots}
    return pages | {"schema": [0], "": range(path.stat().st_size // PAGE)}


def flipped(data, place, bit=0):
    return data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :]


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code, "".join(capsys.readouterr())


def sweep(sound, path, n_each, seed):
    """Flip single bits that are in use, and count the flips that were noticed."""
    rng, data = np.random.default_rng(seed), sound.path.read_bytes()
    used = np.flatnonzero(np.frombuffer(data, np.uint8))
    expected, labels, n_noticed = contents(sound.path), sound.labels(), 0
    for name, pages in pages_of(sound.path).items():
        places = used[np.isin(used // PAGE, pages)]
        for place in rng.choice(places, n_each * (1 if name else 10)).tolist():
            flip = place, int(rng.integers(8))
            path.write_bytes(flipped(data, *flip))
            try:
                assert contents(path) == expected, flip
            except CampaignError as error:
                assert "is damaged" in str(error), flip  # noqa: PT017
                found, n_noticed = rescue_labels(path), n_noticed + 1
                left = labels if found.has_owned else labels.drop(OWNED)
                assert found.has_every_answer or found.labels.size == left.size, flip
                assert found.labels.to_dict() == left.to_dict(), flip
    return n_noticed


@pytest.mark.slow
def test_a_flipped_bit_is_noticed_or_harmless_and_loses_no_answer(sound, path):
    assert sweep(sound, path, n_each=6, seed=0) > 100


@pytest.mark.slow
def test_a_cut_is_noticed_and_what_is_left_is_got_out(sound, path):
    data, labels = sound.path.read_bytes(), sound.labels()
    told = {*sound.log()[["id", "label"]].itertuples(index=False), *labels.items()}
    sizes = [1, 15, 50, 99, 512, *range(1000, len(data), 3001), len(data) - PAGE]
    for size in [*sizes, *range(len(data) - 30, len(data))]:
        path.write_bytes(data[:size])
        with pytest.raises(CampaignError, match=r"is damaged.*skactiverank labels"):
            Campaign.open(path)
        found = rescue_labels(path)
        assert set(found.labels.items()) <= told
        if found.has_every_answer or size >= len(data) - PAGE:
            assert set(found.labels.items()) >= set(labels.drop(OWNED).items())
        assert path.read_bytes() == data[:size]


@pytest.mark.parametrize("text", [b"by cat", b"stood by the", b"eventcat", b"ARROW1"])
def test_commands_name_the_way_out_and_it_gives_the_same_file(
    text, sound, path, capsys
):
    data, good, out = (
        sound.path.read_bytes(),
        path.with_name("a.csv"),
        path.with_name("b.csv"),
    )
    path.write_bytes(data.replace(text, flipped(text, 1)))
    for command in (["status"], ["report", "--out", path.with_name("r.html")]):
        code, said = run(capsys, command[0], path, *command[1:])
        assert code == 1
        assert "is damaged" in said
        assert f"skactiverank labels {path} --out" in said
    run(capsys, "labels", sound.path, "--out", good)
    code, said = run(capsys, "labels", path, "--out", out)
    assert (code, out.read_bytes()) == (0, good.read_bytes())
    assert "is damaged" in said


def test_labels_that_cannot_be_checked_are_written_but_fail(sound, path, capsys):
    data, out = sound.path.read_bytes(), path.with_name("labels.csv")
    path.write_bytes(
        data.replace(b"by cat", b"by bat").replace(b"eventcat", b"eventbat")
    )
    code, said = run(capsys, "labels", path, "--out", out)
    assert code == 1
    assert "could not be checked" in said
    assert len(pd.read_csv(out)) >= sound.labels().size
    path.write_bytes(data[:PAGE])
    assert "No label can be read" in run(capsys, "labels", path, "--out", out)[1]


def test_damage_after_opening_is_not_sealed_in_by_an_erasure(sound, path):
    path.write_bytes(data := sound.path.read_bytes())
    campaign = Campaign.open(path)
    path.write_bytes(data.replace(b"by cat", b"by bat"))
    with pytest.raises(CampaignError, match="is damaged"):
        campaign.erase(OWNED)


@pytest.mark.parametrize("version", [0, 1, 2])
def test_a_changed_format_number_is_damage(version, sound, path):
    data = sound.path.read_bytes()
    path.write_bytes(data[:63] + bytes([version]) + data[64:])
    with pytest.raises(CampaignError, match="is damaged"):
        Campaign.open(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["986ae67/campaign-training", "82d1ed6/campaign-owned"]
)
def test_earlier_formats_give_up_their_labels_and_gain_the_checksum(name, path):
    data = gzip.decompress((FIXTURES / f"{name}.db.gz").read_bytes())
    path.write_bytes(data)
    labels, log = (campaign := Campaign.open(path)).labels(), campaign.log()
    campaign.extend(1)
    assert Campaign.open(path).log()[:-1].equals(log)
    upgraded = path.read_bytes()
    for damaged in (
        data[:-1],
        data.replace(b"+00:00tell", b"+0z:00tell"),
        upgraded.replace(b"+00:00tell", b"+00:00tall"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(CampaignError, match="is damaged"):
            Campaign.open(path)
        assert rescue_labels(path).labels.to_dict() == labels.to_dict()

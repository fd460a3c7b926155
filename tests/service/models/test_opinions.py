import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.runtime.array_types import SECONDS_PER_YEAR
from tasteapp.service.models.opinions import NEUTRAL_VALUE, EvidenceTable, aggregate_evidence
from tasteapp.service.vocabulary import EvidenceKind
from tests.support.service_models import NOW


def build_event(item, kind, amount=1.0, value=1.0, age=0.0):
    return item, kind, amount, value, NOW - age


def aggregate_events(events):
    item, kind, amount, value, time = map(np.array, zip(*events, strict=True))
    zeros = np.zeros(len(item), int)
    return aggregate_evidence(EvidenceTable(zeros, item, zeros, kind, zeros, amount, value, time, zeros == 0), NOW)


events = st.lists(
    st.builds(
        build_event,
        st.integers(1, 5),
        st.sampled_from(EvidenceKind),
        st.floats(0.01, 1e9),
        st.floats(0, 1),
        st.floats(0, 4e9),
    ),
    min_size=1,
    max_size=12,
)


@given(events)
def test_any_evidence_gives_opinions_in_range_whatever_its_order(events):
    forward, backward = aggregate_events(events), aggregate_events(events[::-1])
    assert ((forward.value >= 0) & (forward.value <= 1) & (forward.weight >= 0) & (forward.weight <= 1)).all()
    assert np.isfinite(forward.interest).all()
    assert forward.value == pytest.approx(backward.value, abs=1e-4)


@given(st.floats(1, 500), st.floats(0, 500))
def test_a_listen_raises_an_opinion_and_a_skip_lowers_it(listens, skips):
    def compute_value(listens, skips):
        return aggregate_events(
            [
                build_event(1, EvidenceKind.listen, listens),
                build_event(1, EvidenceKind.skip, skips, 0.1),
                build_event(2, EvidenceKind.listen, 9),
            ]
        ).value[0]

    assert compute_value(listens, skips + 1) < compute_value(listens, skips) < compute_value(listens + 1, skips)


def test_a_partial_listen_is_negative_evidence():
    complete, partial = aggregate_events(
        [build_event(1, EvidenceKind.listen, 5), build_event(2, EvidenceKind.listen, 5, 0.1)]
    ).value
    assert complete > NEUTRAL_VALUE > 0.3 > partial


def test_old_listens_and_old_stars_weigh_less():
    for kind in (EvidenceKind.listen, EvidenceKind.rating):
        old, new = aggregate_events([build_event(1, kind, age=10 * SECONDS_PER_YEAR), build_event(2, kind)]).weight
        assert old < 0.6 * new
    assert (
        aggregate_events([build_event(1, EvidenceKind.rating, age=10 * SECONDS_PER_YEAR)]).weight
        < aggregate_events([build_event(1, EvidenceKind.rating)]).weight
    )


@pytest.mark.parametrize(("liked", "counts_against"), [(0, False), (3, False), (10, False), (18, True)])
def test_a_missing_like_counts_only_for_someone_who_likes_most_of_what_they_see(liked, counts_against):
    seen = [build_event(item, EvidenceKind.listen, 3) for item in range(20)]
    unliked = aggregate_events(seen + [build_event(item, EvidenceKind.like) for item in range(liked)]).value[-1]
    assert unliked < 0.4 if counts_against else unliked > NEUTRAL_VALUE

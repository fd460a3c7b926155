import pytest

from tests.support.service_audiences import JAZZ, METAL, generate_two_genre_ratings


@pytest.fixture
def rated_app(app):
    app.post("ratings", ratings=generate_two_genre_ratings())
    return app


def get_similarity(app, first, second, **fields):
    return app.post("similarity", item1=first, item2=second, **fields)["similarity"]


def test_items_with_the_same_fans_are_similar(server, rated_app):
    server.fit()
    assert get_similarity(rated_app, JAZZ[0], JAZZ[0]) == 1
    assert get_similarity(rated_app, JAZZ[0], JAZZ[1]) == get_similarity(rated_app, JAZZ[1], JAZZ[0])
    assert get_similarity(rated_app, JAZZ[0], JAZZ[1]) > get_similarity(rated_app, JAZZ[0], METAL[1]) + 0.2
    assert set(rated_app.list_items("top_similarity", item=JAZZ[0], n=11)) == set(JAZZ[1:])
    assert set(rated_app.list_items("also_like", item=METAL[0], n=5)) < set(METAL[1:])


def test_fewer_than_five_common_users_give_no_results(server, rated_app):
    for count, item in ((4, "album:four"), (5, "album:five")):
        for user in range(count):
            rated_app.send_ratings(f"both{user}", {item: 1, "album:seed": 1})
    rated_app.send_ratings("fifth", {"album:four": 1})
    server.fit()
    assert rated_app.list_items("also_like", item="album:seed") == ["album:five"]


def test_sigma_distinguishes_mainstream_from_niche_items(server, rated_app):
    for user in range(40):
        rated_app.send_ratings(
            f"fan{user}", {"album:hit": 0.75, "album:cult": 1 if user < 6 else 0.25, "album:dull": 0.25}
        )
    rated_app.send_ratings("fan0", {"album:private": 1})
    rated_app.send_ratings("cultist", {"album:cult": 1, "album:hit": 0})
    server.fit()
    sigma = {
        name: rated_app.post("sigma", item=f"album:{name}")["sigma"] for name in ("hit", "cult", "dull", "private")
    }
    assert sigma == {"hit": 1, "cult": 3, "dull": None, "private": None}
    assert 1.5 < rated_app.post("sigma", item=JAZZ[0])["sigma"] < 2.5
    assert rated_app.post("sigma", user="cultist") == {"sigma": 3}


def test_users_are_discoverable_only_with_consent(server, rated_app):
    query_user, similar_user, dissimilar_user = (
        rated_app.post("consent", user=f"fan{n}", discoverable=True)["person"] for n in (0, 2, 1)
    )
    rated_app.post("identity", user="fan4", person="person:shy")
    server.fit()
    assert (
        get_similarity(rated_app, query_user, similar_user, mode="listening")
        > get_similarity(rated_app, query_user, dissimilar_user, mode="listening") + 0.3
    )
    assert rated_app.list_items("top_similarity", item=query_user, mode="listening", n=1) == [similar_user]
    assert get_similarity(rated_app, query_user, "person:shy") == 0
    assert get_similarity(rated_app, query_user, JAZZ[0], mode="composition") == 0

    rated_app.post("consent", user="fan2", discoverable=False)
    assert similar_user not in rated_app.list_items("top_similarity", item=query_user, mode="listening")
    assert get_similarity(rated_app, query_user, similar_user) == 0


def test_composition_mode_compares_works_with_works_and_with_tastes(server, rated_app):
    albums_by_composer = {"person:ellington": JAZZ[:3], "person:monk": JAZZ[3:6], "person:iommi": METAL[:3]}
    descriptions = [
        {"item": a, "links": [{"role": "composer", "item": p}]}
        for p, albums in albums_by_composer.items()
        for a in albums
    ]
    rated_app.post("items", items=descriptions)
    jazz_fan = rated_app.post("consent", user="fan0", discoverable=True)["person"]
    server.fit()
    for query in ("person:ellington", jazz_fan):
        similarities = [
            get_similarity(rated_app, query, other, mode="composition") for other in ("person:monk", "person:iommi")
        ]
        assert similarities[0] > similarities[1] + 0.2
        found = rated_app.list_items("top_similarity", item=query, mode="composition")
        assert found.index("person:monk") < [*found, "person:iommi"].index("person:iommi")


def test_an_item_is_similar_to_itself_even_if_unknown(app):
    assert app.post("similarity", item1="person:name:Björk", item2="person:name:bjork") == {"similarity": 1}


def test_also_like_excludes_ancestors_and_descendants(server, app):
    songs = "recording:name:Ann|One", "recording:name:Bo|Two"
    for fan in range(6):
        app.send_ratings(f"fan{fan}", dict.fromkeys(songs, 1))
    server.fit()
    for item in (songs[0], "person:name:Ann"):
        assert set(app.list_items("also_like", item=item)) == {songs[1], "person:name:Bo"}

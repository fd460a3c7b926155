from tests.support.service_exploration import simulate_exploration
from tests.support.service_server import run_threaded_server


def test_a_good_piece_recovers_from_three_bad_ratings_and_a_bad_one_stops_being_offered(tmp_path):
    with run_threaded_server(tmp_path) as server:
        daily_counts, rating = simulate_exploration(server, day_count=8, daily_user_count=30)
    assert rating["album:good"] > 0.75 > 0.5 > rating["album:bad"]
    assert daily_counts[-1]["album:good"] > 20
    assert sum(day["album:bad"] for day in daily_counts[-2:]) == 0


def test_without_exploration_the_good_piece_is_never_recommended(tmp_path):
    with run_threaded_server(tmp_path) as server:
        daily_counts, _ = simulate_exploration(server, day_count=3, daily_user_count=30, new=False)
    assert not any(day["album:good"] for day in daily_counts)

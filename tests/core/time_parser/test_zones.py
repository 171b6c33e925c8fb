import pytest

from core.time_parser.zones import find_zones, suggest_zones


def test_every_zone_that_is_suggested_is_taken_as_itself():
    zones = suggest_zones("")
    assert len(zones) > 400
    assert [zone for zone in zones if find_zones(zone) != [zone]] == []


def test_zones_are_one_choice_only_if_their_clocks_always_agree():
    assert find_zones("Germany") == ["Europe/Berlin"]
    assert {"Africa/Cairo", "Europe/Kyiv"} <= {*find_zones("EET")}


@pytest.mark.parametrize("name", ["Victoria", "Santa Cruz", "Georgia", "Washington", "Ontario"])
def test_a_name_with_several_clocks_is_not_guessed(name):
    assert len(find_zones(name)) > 1


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("Paris", "Europe/Paris"),
        ("Paris, France", "Europe/Paris"),
        ("Paris, Texas", "America/Chicago"),
        ("Portland, Oregon", "America/Los_Angeles"),
        ("Austin, TX", "America/Chicago"),
        ("London", "Europe/London"),
        ("London, Ontario", "America/Toronto"),
        ("Little Snoring, UK", "Europe/London"),
        ("Washington DC", "America/New_York"),
        ("California", "America/Los_Angeles"),
        ("Central European Time", "Europe/Berlin"),
        ("Gulf Standard Time", "Asia/Dubai"),
        ("Holland", "Europe/Amsterdam"),
        ("UAE", "Asia/Dubai"),
        ("NYC", "America/New_York"),
    ],
)
def test_a_zone_is_found_by_city_state_or_country(name, zone):
    assert find_zones(name) == [zone]

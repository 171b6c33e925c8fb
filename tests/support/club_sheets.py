"""Club spreadsheet fixtures, with layouts modelled on real ones."""

from tests.support.export_files import build_workbook


def build_csv(text):
    """Return `text` as bytes, with each " / " replaced by a newline."""
    return text.replace(" / ", "\n").encode()


def build_round(number, titles, ann_scores, bob_scores):
    means = [(ann + bob) / 2 for ann, bob in zip(ann_scores, bob_scores, strict=True)]
    return [
        [None, f"Club log, round {number}"],
        [],
        [None, "Pick of Ann", "Pick of Bob", "Pick of Cara"],
        ["Name", *titles],
        ["Ann", *ann_scores],
        ["Bob", *bob_scores],
        ["Average", *means, sum(means) / 3, "overall"],
    ]


def build_member_tab(scores, heading="Rating", side_note=()):
    rows = [[title, score] for title, score in zip(TITLES, scores, strict=True)]
    rows[0] += side_note
    return [["Movies", heading], *rows]


TITLES = ["Jaws (1975)", "Rocky (1976)", "Vertigo (1958)"]
CAMEL_CASE = build_csv(
    "Title,WatchDate,AnnRating,BobRating,AverageRating,RottenTomatoesCritics"
    " / Jaws (1975),1/18/2024,8,6,7,9.7 / Rocky (1976),1/25/2024,2,4,3,9.2"
    " / Vertigo (1958),2/15/2024,,,,9.3"
)
DERIVED_COLUMNS = build_csv(
    "Film,Ann,Bob,Gemiddelde,IMDB Score,Difference / Jaws (1975),9,9,9,8.1,0.9"
    " / Rocky (1976),8,9,8.5,8.1,0.4 / Vertigo (1958),6,8,7,8.3,-1.3"
)
AWARDS_COLUMN = build_csv(
    "Film,Minutes,Academy Award Wins,Ann,Bob / Jaws (1975),124,3,5,4.5"
    " / Rocky (1976),120,3,4,5 / Pulp Fiction,154,1,5,5"
)
LETTER_GRADES = build_csv(
    "Title,Average,STD,People,Ann,Bob,Cara / Jaws (1975),4.6,0.3,3,A+,A,A+"
    " / Rocky (1976),3.9,0.5,2,B+,,A- / Vertigo (1958),4.2,0.6,3,A,B,A+"
)
MIXED_TYPES = build_csv(
    "Type,Title,Ann,Bob / Movie,Jaws (1975),8,7 / TV Show,Chernobyl,9,9"
    " / Music Artist,The Examples,6,4 / Movie,Rocky (1976),7,7"
)
SIDE_NOTE = build_csv(
    "Film,Ann,Bob,, / Jaws (1975),8,6,,next: Bob picks / Rocky (1976),7,8,, / Vertigo (1958),9,9,,"
)
SIDE_NOTE_BESIDE_ONE_RATING = build_csv(
    "Film,Rating,, / Jaws (1975),4,, / Rocky (1976),3,, / Vertigo (1958),5,,our favourite"
    " / Alien (1979),4,, / Chinatown (1974),2,,"
)
GERMAN = build_csv(
    "Nr;Filmtitel;Laufzeit;Jürgen;Steffi;Kalle;Schnitt;Summe;Platz;Moviepilot"
    " / 1;Jaws (1975);124;8;7;9;8;24;2;7,4 / 2;Rocky (1976);120;6;7;;6,5;13;4;7,3"
    " / 3;Vertigo (1958);128;9;9;8;8,67;26;1;7,9 / 4;Alien (1979);95;7;8;8;7,67;23;3;8,1"
    " / ;Durchschnitt;;7,5;7,75;8,33;;;;"
)
ROUND_TABS = build_workbook(
    {
        "Round 1": build_round(1, TITLES, [8, 7, 9], [6, 8, 9]),
        "Round 2": build_round(
            2, ["Toy Story", "Pulp Fiction", "Casablanca"], [7, 9, 8], [8, 8, 10]
        ),
        "Who has seen what": [
            ["Year", "Title", "Ann", "Bob"],
            [1960, "Psycho", 1, 0],
            [1979, "Alien", 1, 1],
            [1974, "Chinatown", 0, 1],
        ],
    }
)
MEMBER_TABS = build_workbook(
    {"Ann": build_member_tab([5, 3, 5]), "Bob": build_member_tab([1, 4, 4.5])},
)
MEMBER_TABS_WITH_NOTES = build_workbook(
    {
        "Ann": build_member_tab([4, 3, 5], side_note=[None, "My mean", 4]),
        "Bob": build_member_tab([2, 4, 4.5], side_note=[None, "My mean", 3.5]),
    }
)

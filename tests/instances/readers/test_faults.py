"""A small file for each way in which real ones were misread or refused, and its right result."""

import json
import shlex
from pathlib import Path

import pytest

import rankopt
from rankopt.cli import main

FILES = Path(__file__).parents[2] / "faults" / "files"

#: The file and its flags, the leading items, and what the notes must say.
READ = [
    ("sides_skips_label_column.csv", "BCA", 'outcome = "label"'),
    ("sides_skips_label_column.csv --sides left right", "BCA", 'outcome = "label"'),
    ('sides_skips_score_column.csv --sides "Team 1" "Team 2"', "BCA", 'outcome = "FT"'),
    ("sides_skips_probability_column.csv --sides item_a item_b --outcome probability", "CBA", "share of a win"),
    ("sides_skips_probability_column.csv --sides item_a item_b --ignore probability", "ABC", "the first won"),
    ("zero_means_unranked_long.csv", "", "give --missing 0"),
    ("zero_means_unranked_grid.csv", "", "give --missing 0"),
    ("zero_means_unranked_long.csv --missing 0", "ABC", 'taking "0" as blank'),
    ("zero_means_unranked_grid.csv --missing 0", "ABCD", "table of ranks"),
    ("sentinel_99_in_grid.csv", "", "give --missing 99"),
    ("sentinel_99_in_grid.csv --missing 99", "ABC", "12 votes"),
    ("blank_points_mean_zero.csv", "", "give --blank-is 0"),
    ("blank_points_mean_zero.csv --blank-is 0", "AB", "3 blanks counted as 0"),
    ("headerless_ballots_lose_rows.csv --layout choices", "", '"A" would win, not "B"'),
    ("headerless_ballots_lose_rows.csv --layout choices --unlisted last", "A", "7 ballots"),
    ("headerless_triples.tsv --no-header --judge 1 --item 2 --score 3", ["21", "22"], "4 votes"),
    ("undervote_in_long_ballots.csv --item choice", "AB", '2 items; passing over 2 × "undervote"'),
    ("undervote_twice_in_long_ballots.csv", "AB", '2 items; passing over 2 × "$UNDERVOTE"'),
    ("tie_inside_choice_cell.csv", "ABC", "on 3 items; 2 cells with several items taken as ties"),
    ("bye_as_opponent.csv", "A", "of 3 items; 3 rows with a bye"),
    ("mixed_direction_columns.csv", "ABC", 'lower is better in "error ↓", "perplexity (lower is better)"'),
    ("benchmark_table.csv", ["Alpha-70B"], 'lower is better in "Perplexity ↓"'),
    ("score_list_in_one_cell.csv --decimal point", "CA", "8 votes"),
    ("score_list_of_three.csv", "ACB", "8 votes"),
    ("summary_column_counted.csv", "ABC", '6 votes, scale 10 to 60 (guessed; --scale sets it); leaving out "Meta-Ave"'),
    ("headerless_grid.csv --no-header --layout judges-in-rows", "213", "9 votes"),
    ("headerless_grid.csv --layout judges-in-rows", "213", "9 votes"),
    ("double_colon_triples.dat", ["21", "22"], "3 votes"),
    ("two_row_survey_header.csv", "ABC", "3 ballots on 3 items"),
    ("ranking_in_one_cell.csv", "ABC", "3 ballots on 3 items"),
    ("one_list_per_column.csv", "ABCD", "3 ballots on 4 items"),
    ("one_list_per_row_with_name.tsv", "A", "3 ballots on 4 items"),
    ("ballots.blt", "ABC", "9 ballots on 3 items"),
    ("ballots.abif", "ABC", "7 ballots on 3 items"),
    ("count_first_ballots_with_footer.csv", "ABC", "10 ballots on 3 items"),
    ("lolib_no_hint.txt --layout lolib", "123", "LOLIB"),
    ("winner_loser_with_decoy_columns.csv", "ABC", 'leaving out "draw_size", "winner_rank_points"'),
    ("task_suffix_taken_for_sides.csv", "ABC", "12 votes"),
    ("unfinished_game_star.csv", "", "1 row without a result passed over (row 4)"),
    ("forfeit_blames_wrong_row.csv", "", "1 row without a result passed over (row 4)"),
    ("self_match.csv", "", "meets itself passed over (row 3)"),
    ("dnf_in_position.csv", "", "3 non-finishers tied last"),
    ("value_with_rank_in_brackets.csv", "BA", '"0.92 (1)" as 0.92'),
    ("crosstable_x_diagonal.csv", "ABC", "a crosstable"),
    ("merged_judges.xlsx", "AB", "6 votes"),
    ("stray_cell.xlsx", "AB", "6 votes"),
]
STOPPED = [
    ("sides_skips_probability_column.csv --sides item_a item_b", '--outcome "probability"'),
    ("headerless_triples.tsv --judge 11 --item 21 --score 5", "give --no-header"),
    ("score_list_in_one_cell.csv", "--decimal point for a list"),
    ("one_hot_cvr.csv", "hold a 1 for each mark"),
    ("error_cell.xlsx", 'row 5: "#DIV/0!" in column "score"'),
    ("formula_without_value.xlsx", 'row 5: "=4+5" in column "score" is a formula with no stored value'),
    ("lolib_no_hint.txt", "--layout lolib"),
    ("two_metrics_in_one_cell.csv", 'row 2: "93.5/91.0" in column "task2"'),
]
#: Those that the tests of exact values below take.
EXACT = ["number_beside_comma_text.xlsx", "ratio_matrix_no_labels.csv", "ratio_matrix_header_only.csv"]


def rank(command):
    name, *flags = shlex.split(command)
    return main(["rank", str(FILES / name), *flags, "--format", "json"])


@pytest.mark.parametrize(("command", "leaders", "said"), READ, ids=[each[0] for each in READ])
def test_read_rightly(command, leaders, said, capsys):
    assert rank(command) == 0
    output = capsys.readouterr()
    assert [row["item"] for row in json.loads(output.out)["ranking"]][: len(leaders)] == list(leaders)
    assert said in output.err


@pytest.mark.parametrize(("command", "said"), STOPPED, ids=[each[0] for each in STOPPED])
def test_stopped_with_one_line(command, said, capsys):
    assert rank(command) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line


def test_every_file_is_tested():
    tested = {each[0].split()[0] for each in (*READ, *STOPPED)}
    assert tested | set(EXACT) == {path.name for path in FILES.iterdir()}


def test_exact_values():
    def scores(name, **options):
        return rankopt.rank(rankopt.read(FILES / name, **options)).scores.sort_index().tolist()

    assert rankopt.read(FILES / EXACT[0]).score[:2].tolist() == [7.125, 6.5]
    assert scores(EXACT[1]) == pytest.approx([0.308, 0.615, 0.077], abs=5e-4)
    assert scores(EXACT[2]) == pytest.approx([0.648, 0.230, 0.122], abs=5e-4)
    assert scores("score_list_in_one_cell.csv", decimal="point") == [7, 4, 7.5, 4]
    assert rankopt.read(FILES / "dnf_in_position.csv").orders()[0] == [["A"], ["B"], ["C", "D"]]
    assert rankopt.read(FILES / "tie_inside_choice_cell.csv").orders()[0] == [["A", "B"], ["C"]]
    assert len(rankopt.read(FILES / "merged_judges.xlsx").judges) == 3

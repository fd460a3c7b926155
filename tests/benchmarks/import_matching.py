"""Precision and recall of song matching on real songs with similar but unequal names.

Usage: python -m tests.benchmarks.import_matching FILE... [--show]

Each FILE is a public library, history or export. Pairs are selected by a rule that is independent of the matcher.
import_matching_labels.json has a model-assigned label for each pair, keyed by its hash. The matcher was tuned on the
"tuning" split only. --show prints the unlabelled pairs and the misclassified tuning pairs.
"""

import hashlib
import json
import re
import sys
import unicodedata
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from tasteapp.domain.matching.song_matching import MatchItem, MatchPriority, match_songs
from tasteapp.runtime.progress import ignore_progress
from tasteapp.sources.formats.registry import read_sources

PAIR_COUNT = 320


def normalize_letters(text):
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).lower().removeprefix("the "))


def find_similar_pairs(paths):
    """Return one pair for each artist and title stem that has more than one spelling."""
    groups = defaultdict(dict)
    for parsed_import in read_sources(sorted(paths), None, ignore_progress):
        for tags in (entry.tags for entry in parsed_import.entries if entry.tags.title and entry.tags.artist):
            stem = normalize_letters(re.split(r" [(\[-]| f(?:ea)?t\b", tags.title, flags=re.IGNORECASE)[0])
            length = None if parsed_import.has_estimated_lengths else tags.length
            groups[normalize_letters(tags.artist)[:5], stem].setdefault(
                (tags.title, tags.artist), tags._replace(length=length)
            )
    pairs = [min(combinations(group.values(), 2), key=hash_pair) for group in groups.values() if len(group) > 1]
    return sorted(pairs, key=hash_pair)[:PAIR_COUNT]


def hash_pair(pair):
    return hashlib.sha256(repr(sorted(tags[:2] for tags in pair)).encode()).hexdigest()[:8]


def format_pair(pair):
    return " || ".join(f"{t.title} / {t.artist} / {(t.album or '')[:36]} / {round(t.length or 0) or ''}" for t in pair)


def main(paths, show):
    labels = json.loads(Path(__file__).with_name("import_matching_labels.json").read_text())
    outcomes = defaultdict(list)
    for number, pair in enumerate(find_similar_pairs(paths)):
        split_name = "held out" if number % 2 else "tuning"
        label = next((label for label, names in labels.items() if hash_pair(pair) in names.split()), None)
        is_match = bool(
            match_songs([MatchItem(pair[0], MatchPriority.HEARD)], [MatchItem(pair[1], MatchPriority.PLAYABLE)])
        )
        if label in ("same", "different"):
            exact = all(one.casefold() == other.casefold() for one, other in zip(pair[0][:2], pair[1][:2], strict=True))
            outcomes[split_name, "Tasteapp"].append((is_match, label == "same"))
            outcomes[split_name, "equal but for case"].append((exact, label == "same"))
        if show and (not label or (split_name == "tuning" and label != "unsure" and is_match != (label == "same"))):
            print(number, label or "", format_pair(pair))
    for (split_name, method), rows in sorted(outcomes.items()):
        true_positive_count = sum(predicted and same for predicted, same in rows)
        predicted_count = sum(predicted for predicted, _ in rows)
        positive_count = sum(same for _, same in rows)
        print(
            f"{split_name:9} {method:19} {len(rows)} pairs: precision {true_positive_count}/{predicted_count},"
            f" recall {true_positive_count}/{positive_count}"
        )


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:] if name != "--show"], "--show" in sys.argv)

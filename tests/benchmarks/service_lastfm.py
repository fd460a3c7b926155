"""Make a service that holds the Last.fm pool with its artist names, and print a personal token for it.

python -m tests.benchmarks.service_lastfm DATASET_DIRECTORY DATA_DIRECTORY
tasteapp --data DATA_DIRECTORY service run --port 8000
"""

import sys
from collections import Counter

from tests.support.service_driver import convert_to_listens, read_table, run_service_process

if __name__ == "__main__":
    dataset_directory, data_directory = sys.argv[1:]
    with run_service_process(data_directory=data_directory) as service:
        plays = read_table(dataset_directory, "artist-plays-train")
        service.load_rows("interactions", convert_to_listens(plays))
        # Where two spellings of a name fold together, it goes to the first described.
        heard = Counter(row["item"] for row in plays)
        artists = sorted(read_table(dataset_directory, "artist-names"), key=lambda row: -heard[row["item"]])
        service.load_rows("items", [{"item": f"person:{row['item']}", "name": row["name"]} for row in artists])
        service.fit()
        print(service.run_command("add-listener", "listener"), end="")

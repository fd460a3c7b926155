"""Where the program starts."""

import multiprocessing


def main() -> None:
    multiprocessing.freeze_support()
    # Each process that the program starts loads this module again, and has no use for the command line.
    from tasteapp.cli.main import main as command_line

    command_line()


if __name__ == "__main__":
    main()

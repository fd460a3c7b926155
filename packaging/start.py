"""The entry point of the bundled executable."""

from tasteapp.__main__ import main

if __name__ == "__main__":
    main()

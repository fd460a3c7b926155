"""The command line: one module for each command, which parses arguments, calls a job and prints its result."""

"""One module for each command, with `run(args)`. It is imported only when that command runs."""

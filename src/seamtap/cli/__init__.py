"""The commands. Each module has `run(args)`, and is imported only when its command runs."""

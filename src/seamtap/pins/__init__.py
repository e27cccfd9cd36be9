"""For each block of a harness's history, the form in which the provider has it."""

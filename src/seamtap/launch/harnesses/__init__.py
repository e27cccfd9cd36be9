"""One recipe for each harness: how to point it at the tap."""

"""What the record adds up to, and how its figures read. Shared by the commands and pages; no terminal code."""

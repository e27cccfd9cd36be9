"""What seamtap keeps on disk. docs/store.md describes the schema."""

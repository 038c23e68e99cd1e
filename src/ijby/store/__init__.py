"""Tables on disk. docs/format.md describes what is written."""

"""Does coherent attach pay? See docs/study.md."""

"""Does coherent attach pay? See docs/results/study.md."""

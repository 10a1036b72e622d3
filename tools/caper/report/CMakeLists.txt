# The files that pages are made from.

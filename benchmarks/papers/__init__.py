"""One module for each paper; it rebuilds the tables and figures of the paper's page."""

"""A file for each statistic, and the reports made of them."""

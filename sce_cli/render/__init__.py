"""Reports for people. Import what you need from the modules: rich is slow to load."""

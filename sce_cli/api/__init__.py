"""The Python functions. `sce_cli` exports them, and loads each on first use."""

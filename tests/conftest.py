import sys

import pytest

import sce_cli.commands.request
import sce_cli.diagnose.doctor
import sce_cli.export.loss  # noqa: F401 (loaded now, so that `small_blocks` finds their constants)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def small_blocks(monkeypatch):
    """Shrinks every size threshold, so that small arrays take the ways of huge ones."""

    def shrink(block_values):
        sizes = {
            "BLOCK_VALUES": block_values,
            "MEMORY_BYTES": 16,
            "TILE_BYTES": 256,
            "WINDOW_BYTES": 32 * block_values,
            "_TEXT_VALUES": 5,
        }
        for name, module in list(sys.modules.items()):
            for constant, size in sizes.items():
                if name.startswith("sce_cli.") and hasattr(module, constant):
                    monkeypatch.setattr(module, constant, size)

    return shrink

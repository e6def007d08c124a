"""Settings that PyTorch reads once, as it loads. The command makes them; a library must leave them be."""

import os

TUNED = {
    # Idle threads would otherwise spin on the cores that the fused passes need.
    "OMP_WAIT_POLICY": "PASSIVE",
    # On Linux, a fresh large tensor then costs a page fault each 2 MB, not each 4 kB.
    "THP_MEM_ALLOC_ENABLE": "1",
}


def tune_runtime() -> None:
    """Call it before PyTorch is imported. The user's own settings stand."""
    for name, value in TUNED.items():
        os.environ.setdefault(name, value)

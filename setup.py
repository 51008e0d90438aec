"""Builds the optional C kernel. Without a compiler the install goes on, and NumPy does the work."""

import sys
import sysconfig

from setuptools import Extension, setup

# These follow the user's CFLAGS, and so undo any that would reorder sums or assume away NaN.
# -fno-trapping-math lets the compiler vectorise comparisons, and changes no value.
EXACT = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]
IS_WINDOWS = sys.platform == "win32"
# Free-threaded Python has no stable ABI.
HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

KERNEL = Extension(
    "sce_cli.maths._kernel",
    ["sce_cli/maths/_kernel.c"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if HAS_STABLE_ABI else [],
    extra_compile_args=(
        ["/O2", "/fp:precise"] if IS_WINDOWS else [*EXACT, "-fno-trapping-math", "-g0"]
    ),
    # Linked with -ffast-math, it would make the whole process flush tiny numbers to 0.
    extra_link_args=[] if IS_WINDOWS else EXACT,
    py_limited_api=HAS_STABLE_ABI,
    optional=True,
)

setup(
    ext_modules=[KERNEL],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if HAS_STABLE_ABI else {},
)

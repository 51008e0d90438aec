"""Builds the optional C kernel. Without a compiler the install goes on, and NumPy does the work."""

import sys

from setuptools import Extension, setup

# -fno-trapping-math lets the compiler vectorise comparisons, and changes no value.
FLAGS = ["/O2"] if sys.platform == "win32" else ["-O3", "-fno-trapping-math", "-g0"]
KERNEL = Extension(
    "sce_cli.maths._kernel",
    ["sce_cli/maths/_kernel.c"],
    extra_compile_args=FLAGS,
    py_limited_api=True,
    optional=True,
)

setup(ext_modules=[KERNEL], options={"bdist_wheel": {"py_limited_api": "cp311"}})

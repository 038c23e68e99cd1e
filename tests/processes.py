"""Runs a script in a process of its own, whose memory and threads no other test has touched."""

import os
import subprocess
import sys
import textwrap

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /proc")
unsanitized = pytest.mark.skipif("IJBY_SANITIZED" in os.environ, reason="needs the usual allocator")


def output_of(script, **environment):
    preamble = "import numpy as np, ijby as dt\nfrom ijby import *\n"
    command = [sys.executable, "-c", preamble + textwrap.dedent(script)]
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()

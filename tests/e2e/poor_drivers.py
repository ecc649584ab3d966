"""Lets the tests run on a driver that lacks features, or that builds some kernels wrongly."""

import os
import re

import pytest

IS_POOR = bool(os.environ.get("GPUPROC_TEST_POOR_DRIVER"))
CHATTER = re.compile(rb"^MESA: .*\n", re.MULTILINE)
WRONG_KERNEL = re.compile(rb"^gpuproc: warning: a kernel gave wrong.*\n", re.MULTILINE)

# What a test may name in its mark `needs`, and what -v says of a device without it.
SIGN_OF_LACK = {
    "float64": r"lacks +float64",
    "subnormals": r"lacks .*subnormals",
    "correct rounding": r"lacks .*correctly rounded",
    "long loops": r"device +llvmpipe",
    "a clock": r"device +llvmpipe",
}


def skip_if_lacking(test, describe_device):
    """`describe_device` returns what -v says of any job."""
    for mark in test.iter_markers("needs"):
        for feature in mark.args:
            if re.search(SIGN_OF_LACK[feature], describe_device()):
                pytest.skip(f"the device lacks {feature}")


def excused(err, status=0, shim=None):
    """Standard error, less what is a poor driver's doing. `status` is what the test expects."""
    if not IS_POOR:
        return err
    if status != 69 and b"lacks float64, which" in err:
        pytest.skip("the device refuses float64 data")
    is_wrong_on_purpose = re.search("miscompiles|idle-kernels", shim or "")
    return CHATTER.sub(b"", err if is_wrong_on_purpose else WRONG_KERNEL.sub(b"", err))

"""Which GPUs torch can train on, and how much of each is free."""

import json
import os
import subprocess
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from bench.errors import BenchError
from bench.execute.interpreter import python_command

PROBE_SECONDS = 120
OLDEST_FOR_CUDA_13 = (7, 5)
# For a process that trains on the CPU, where torch's Adam would still open a context on GPU 0.
HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}
CPU_BUILD = "this torch is built without CUDA; pytorch.org/get-started has the builds for GPUs"


class Gpu(NamedTuple):
    """`fault` says why it cannot be used, and what to do."""

    free: float
    fault: str = ""


def find_gpus(chosen: Sequence[int] = ()) -> list[Gpu] | str:
    """Those that torch sees, or why it sees none. If some are `chosen`, no other is touched."""
    if version("torch").endswith("+cpu"):
        return CPU_BUILD
    # In a process of its own, since asking takes memory on the card until the process ends.
    code = "import json, sys; from bench.execute.gpus import probe; "
    code += "print('\\n' + json.dumps(probe(json.loads(sys.argv[1]))))"
    command = python_command(code, json.dumps(list(chosen)))
    try:
        answer = json.loads(
            subprocess.check_output(command, timeout=PROBE_SECONDS).splitlines()[-1]
        )
        return answer if isinstance(answer, str) else [Gpu(*gpu) for gpu in answer]
    except (OSError, subprocess.SubprocessError):
        raise BenchError(
            "torch could not be asked about the GPUs. Check `nvidia-smi`, or use --devices cpu."
        ) from None


def probe(chosen: Sequence[int] = ()) -> list[Gpu] | str:
    import torch

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return _why_none(torch, [str(warning.message) for warning in caught])
        indices = range(torch.cuda.device_count())
        return [_try(torch, i) if i in chosen or not chosen else Gpu(0) for i in indices]


def _why_none(torch: Any, warned: list[str]) -> str:
    if not torch.backends.cuda.is_built():
        return CPU_BUILD
    if any("too old" in warning for warning in warned):
        return f"the GPU's driver is too old for this torch. Update it, or {_other_build(torch)}"
    if warned:
        return f"CUDA did not start ({_first_line(warned[0])}). Check `nvidia-smi`"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return f"torch finds no GPU with CUDA_VISIBLE_DEVICES={visible!r}"
    return "torch finds no GPU or no driver; `nvidia-smi` shows whether there is one"


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(".")


def _try(torch: Any, index: int) -> Gpu:
    try:
        torch.ones(2, device=f"cuda:{index}").sum().item()
        return Gpu(torch.cuda.mem_get_info(index)[0])
    except RuntimeError as error:
        reason = _first_line(error)
    if "no kernel image" not in reason:
        return Gpu(0, f"{reason}. Check `nvidia-smi`")
    name, capability = torch.cuda.get_device_name(index), torch.cuda.get_device_capability(index)
    remedy = _other_build(torch, older=capability < OLDEST_FOR_CUDA_13)
    return Gpu(0, f"this torch has no kernels for a {name}. To use it, {remedy}")


def _other_build(torch: Any, older: bool = True) -> str:
    release, cuda = torch.__version__.partition("+")[0], "12.6" if older else "13.0"
    return (
        f"install torch {release} as built for CUDA {cuda} (cu{cuda.replace('.', '')}) in place of "
        f"the build for CUDA {torch.version.cuda}; pytorch.org/get-started gives the command"
    )

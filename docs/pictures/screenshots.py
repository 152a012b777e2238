"""Makes size.png and profile.png again. It needs Chromium and Pillow."""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

WIDTH = 1200
MODEL = """\
import numpy as np

import ttc
from ttc import ops

with ttc.open_device() as device:
    shapes = (256, 512), (512,), (512, 512), (1024, 1024)
    x, gamma, w, large = (device.tensor(np.ones(shape)) for shape in shapes)
    ops.gelu(ops.matmul(ops.rmsnorm(x, gamma), w))
    ops.add(large, large)
"""


def shoot(page: Path, height: int) -> None:
    """Saves the top of the page beside this script, in few colours to keep it small."""
    whole = page.with_suffix(".png")
    chromium = [
        *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars"),
        *("--disable-background-networking", f"--user-data-dir={page.parent / 'chromium'}"),
        *(f"--window-size={WIDTH},2000", f"--screenshot={whole}", page.as_uri()),
    ]
    subprocess.run(chromium, check=True, capture_output=True)
    top = Image.open(whole).convert("RGB").crop((0, 0, WIDTH, height))
    small = top.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    small.save(Path(__file__).with_name(whole.name), optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(MODEL)
        for command in ("profile -o . model.py", "size ttc.kernels.softmax --html size.html"):
            subprocess.run([sys.executable, "-m", "ttc", *command.split()], cwd=folder, check=True)
        shoot(Path(folder, "size.html"), 830)
        shoot(Path(folder, "profile.html"), 1340)

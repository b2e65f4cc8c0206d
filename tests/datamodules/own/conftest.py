import bz2
import gzip
import lzma
import tempfile
from pathlib import Path

import pytest

from bench.datamodules.catalog import load_graph
from bench.datamodules.settings import DataSettings

CLEAN = {
    "edges.csv": "source,target\na,b\nb,c\nc,d\n",
    "labels.csv": "node,labels\na,x1|y1\nb,y1\nc,z1\n",
}


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Loads a folder of the given files, with clean ones for edges and labels if left out."""
    root = tmp_path_factory.mktemp("graphs")

    def read(files, **data):
        folder = Path(tempfile.mkdtemp(dir=root)) / "mine"
        folder.mkdir()
        given = {name.lower().partition(".")[0] for name in files}
        defaults = {name: text for name, text in CLEAN.items() if name[:-4] not in given}
        for name, content in (defaults | files).items():
            if content is not None:
                raw = content if isinstance(content, bytes) else content.encode()
                (folder / name).write_bytes(raw)
        return load_graph(folder, DataSettings(**data))

    return read


PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    root = tmp_path_factory.mktemp("published")

    def write(files):
        folder = Path(tempfile.mkdtemp(dir=root))
        for name, content in files.items():
            path, raw = folder / name, content if isinstance(content, bytes) else content.encode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(PACKERS.get(path.suffix, bytes)(raw))
        return folder

    return write

"""The same classifier fitted and applied by mcges and by its peers, each in its own process."""

import json
import sys
import tempfile
from pathlib import Path

import arff
from sklearn.model_selection import train_test_split

from benchmarks.measuring import measure_process, section
from mcges import load_dataset

PROGRAMS = Path(__file__).parent / "peer_programs"
WEKA_JAR = "/usr/share/java/weka.jar"  # Debian's package weka
DATASETS = ("nursery", "kr-vs-kp")
PEERS = {"TAN": ("Weka", "pgmpy", "pyAgrum"), "AODE": ("Weka", "scikit-bayes")}


def run() -> str:
    rows, absent = [], {}
    with tempfile.TemporaryDirectory() as folder:
        for name in DATASETS:
            files = write_halves(name, Path(folder))
            for method, peers in PEERS.items():
                ours = measure("mcges", method, files)
                rows.append(_row(f"{method}, {name}", "mcges", ours, ours))
                for peer in peers:
                    try:
                        rows.append(_row("", peer, measure(peer, method, files), ours))
                    except (RuntimeError, OSError) as error:
                        absent[peer] = f"**{peer} could not be run:** {error}\n\n"
    return section(
        "Against the peers",
        "Each program fits on a stratified half of the rows and predicts the other half, with "
        "add-one smoothing, from its own in-memory table (a categorical DataFrame in Python). "
        "Times are the least CPU time on one thread of up to 30 warm runs. Memory is the whole "
        "process's, imports included. scikit-bayes has no TAN, and pgmpy and pyAgrum no AODE. "
        "Programs differ a little in their trees' roots and weights, and so in accuracy.",
        [
            "work",
            "program",
            "fit, ms",
            "times ours",
            "predict, ms",
            "times ours",
            "peak MB",
            "accuracy",
        ],
        rows,
    ) + ("".join(absent.values()) or "Every peer ran.")


def write_halves(name: str, folder: Path) -> list[Path]:
    """The ARFF files of a bundled set's training half and test half."""
    table = load_dataset(name)
    frame = table.features.assign(label=table.labels)
    attributes = [(column, list(frame[column].cat.categories)) for column in frame]
    halves = train_test_split(frame, test_size=0.5, stratify=table.labels, random_state=0)
    files = [folder / "train.arff", folder / "test.arff"]
    for file, half in zip(files, halves, strict=True):
        content = {"relation": name, "attributes": attributes, "data": half.to_numpy().tolist()}
        file.write_text(arff.dumps(content), encoding="utf-8")
    return files


def measure(program: str, method: str, files: list[Path]) -> list[float]:
    """Seconds to fit and to predict, accuracy, and peak megabytes."""
    command: list[str | Path] = [sys.executable, PROGRAMS / "in_python.py", program]
    if program == "Weka":
        command = ["java", "-cp", WEKA_JAR, PROGRAMS / "InWeka.java"]
    usage = measure_process(*command, method, *files)
    return [*json.loads(usage.output.splitlines()[-1]), usage.peak_megabytes]


def _row(work: str, program: str, theirs: list[float], ours: list[float]) -> list[str]:
    fit, predict, accuracy, peak = theirs
    times = (fit * 1e3, fit / ours[0], predict * 1e3, predict / ours[1])
    return [work, program, *(f"{x:,.1f}" for x in times), f"{peak:.0f}", f"{accuracy:.4f}"]

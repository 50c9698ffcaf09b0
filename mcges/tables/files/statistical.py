"""The files of Stata, SAS and SPSS, with their value labels."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from mcges.errors import InputError, Option
from mcges.tables import limits
from mcges.tables.files.sheet import FileOptions, Sheet
from mcges.tables.files.typed_files import NamedFrame, as_texts, open_frame

_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def open_statistical(path: Path, options: FileOptions) -> Sheet:
    """A labelled code is read as its label, and one that is declared missing as missing."""
    limits.check_bytes(str(path), path.stat().st_size, limits.MAX_BYTES)
    try:
        frame, about = _read(path, options)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the library has no one class for a damaged file
        raise InputError(
            f"{path} cannot be read ({error}). Save it again or, if its text is not UTF-8, name "
            "its encoding, as in ",
            Option("encoding", "cp1252"),
            ".",
        ) from None
    for name, labels in about.variable_value_labels.items():
        frame[name] = _labelled(frame[name], labels, about.variable_measure.get(name) == "ordinal")
    return open_frame(NamedFrame(str(path), frame))


def _read(path: Path, options: FileOptions) -> tuple[pd.DataFrame, Any]:
    reader = _READERS[path.suffix.lower()]
    settings: dict[str, Any] = {"dates_as_pandas_datetime": False}
    if options.encoding != "utf-8" and reader != "read_por":  # otherwise the file's own holds
        settings["encoding"] = options.encoding
    frame, about = getattr(pyreadstat, reader)(str(path), **settings)
    # SAS keeps value labels in a catalogue beside the table.
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if reader == "read_sas7bdat" and (catalogue := next(filter(Path.is_file, beside), None)):
        formats = pyreadstat.read_sas7bcat(str(catalogue))[1].value_labels
        used = about.variable_to_label.items()
        about.variable_value_labels = {name: formats[key] for name, key in used if key in formats}
    return frame, about


def _labelled(codes: pd.Series, labels: dict[Any, str], is_ordered: bool) -> pd.Series:
    """Categories if every code has a label. Else text, as where 99 alone is labelled "refused".

    A label such as "80 or older" only describes its number, which stays.
    """
    texts = codes.map(labels)
    if texts.isna().equals(codes.isna()):
        values = dict.fromkeys(labels[code] for code in sorted(codes.dropna().unique()))
        return texts.astype(pd.CategoricalDtype(list(values), is_ordered))
    words = {
        code: text for code, text in labels.items() if str(code).removesuffix(".0") not in text
    }
    return codes.map(words).astype(object).fillna(as_texts(codes).to_pandas())

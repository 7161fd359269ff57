"""Which reader a file or a folder gets."""

from pathlib import Path

from cee_model.corpus.ace import ANNOTATIONS, SOURCE, read_ace
from cee_model.corpus.bio import read_bio
from cee_model.corpus.cec import read_cec
from cee_model.corpus.json_lines import read_json_lines
from cee_model.corpus.sentence import Document
from cee_model.errors import InputError


def read_corpus(path: Path, encoding: str = "utf-8") -> list[Document]:
    """A file in the format that its name says, or a folder of CEC or ACE documents."""
    files = _documents_in(path) if path.is_dir() else [path]
    documents = [document for file in files for document in _read_file(file, encoding) if document]
    if not documents:
        raise InputError(f"{path}: no sentences")
    return documents


def _read_file(file: Path, encoding: str) -> list[Document]:
    name = file.name.lower()
    if name.endswith((ANNOTATIONS, SOURCE)):
        return [read_ace(file, encoding)]
    if name.endswith(".xml"):
        return [read_cec(file, encoding)]
    return (read_json_lines if name.endswith((".json", ".jsonl")) else read_bio)(file, encoding)


def _documents_in(folder: Path) -> list[Path]:
    """Other formats keep their splits side by side, so reading a whole folder of them would train on test."""
    files = sorted(file for file in folder.rglob("[!.]*") if file.suffix.lower() in (".xml", SOURCE))
    sources: dict[str, Path] = {}
    for file in files:
        if file.suffix == SOURCE and sources.setdefault(file.name, file) != file:
            raise InputError(f"{file} repeats {sources[file.name]}; keep one annotation pass of each ACE document")
    if not files:
        raise InputError(f"{folder}: no CEC or ACE documents here; for JSON Lines or BIO, name the file")
    if not sources:
        return files
    # An annotation file that has lost its source is reported, not skipped.
    annotated = (file.with_name(file.name.replace(ANNOTATIONS, SOURCE)) for file in files)
    return sorted({file for file in annotated if file.suffix == SOURCE})

"""--names: a list of class names, a model's config.json, or a tokenizer's vocabulary."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.vocabulary import Names, of_byte_level, of_sentence_piece
from sce_cli.base.words import listed, quoted
from sce_cli.formats.arguments import Argument
from sce_cli.formats.class_finder import as_words
from sce_cli.formats.opener import Opener
from sce_cli.formats.readers import source_name, text
from sce_cli.formats.readers.contents import Hints
from sce_cli.formats.readers.objects import is_table
from sce_cli.formats.source import picked_parts


def read(argument: Argument) -> Names:
    """Return the class names in a file, in typed words, or in a Python object."""
    value, source = argument.value, argument.text
    if argument.members:
        raise InputError(f"--names takes one file. Choose from {listed(argument.members, 8)}.")
    if isinstance(value, Mapping):
        return _of_mapping(dict(value), source)
    if hasattr(value, "get_vocab"):
        return _of_a_tokenizer(value, source)
    if argument.name or is_table(value):
        return _of_source(argument)
    if value is not None and not isinstance(value, Iterable):
        raise InputError(f"--names takes names or a tokenizer, not a {type(value).__name__}.")
    if value is not None:
        return Names(tuple(map(str, value)), source)
    if argument.path is None:
        if "," not in source:
            raise InputError(
                f"There is no file {quoted(source)} for --names. Typed names need commas."
            )
        source, content = "the names argument", argument.text.strip()
        if not content.startswith(("[", "{")):
            return Names(tuple(word.strip() for word in content.split(",")), source)
    else:
        source, content = (
            source_name(argument.path),
            text.read_file(argument.path, limits.TEXT_BYTES),
        )
    if not re.match(r'\s*(\{\s*"|\[\s*["\d])', content):  # BERT's vocab.txt starts with [PAD]
        return _of_lines(content, source)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None
    return (
        Names(tuple(map(str, document)), source)
        if isinstance(document, list)
        else _of_mapping(document, source)
    )


def _of_a_tokenizer(tokenizer: Any, source: str) -> Names:
    """Return its tokens, with their bytes if it can write itself as a tokenizer.json."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    document = json.loads(backend.to_str()) if hasattr(backend, "to_str") else tokenizer.get_vocab()
    return _of_mapping(document, source)


def _of_source(argument: Argument) -> Names:
    """Return one column or array as names, in the order of any indices that stand beside it."""
    source = Opener()(argument, Hints())
    parts = picked_parts(source, argument.name) if argument.name else source.parts
    texts = [part for part in parts if argument.name or part.has_words] or parts
    texts = texts if argument.name else texts[:1]
    words = as_words(in_memory(source.take(texts, argument.text).values))
    orders = [key.ids for key in source.beside(texts) if key.ids.dtype.kind == "i"]
    for ids in (ids for ids in orders if ids.min() in (0, 1) and len(ids) == len(words)):
        if (np.sort(ids) == ids.min() + np.arange(len(ids))).all():
            return Names(tuple(words[row] for row in np.argsort(ids)), argument.text)
    return Names(tuple(words), argument.text)


def _of_indexed_lines(lines: list[str], source: str) -> Names | None:
    """Return the names of a table of indices and names; None if the lines are plain names."""
    for separator in (mark for mark in "\t;,:" if mark in lines[-1]):
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        for place in (0, -1):
            body = rows if len(rows[0]) > 1 and rows[0][place].isdecimal() else rows[1:]
            if len(body) > 1 and all(
                len(row) > 1 and re.fullmatch("[0-9]{1,9}", row[place]) for row in body
            ):
                pairs = [(int(row[place]), row[place + 1].strip()) for row in body]
                first = int(sorted(index for index, _ in pairs) == [*range(1, len(pairs) + 1)])
                if len(dict(pairs)) == len(pairs):
                    return _numbered([(i - first, name) for i, name in pairs], source, False)
    return None


def _of_lines(content: str, source: str) -> Names:
    lines = [line.strip(" \t") for line in content.strip("\n").split("\n")]
    if all(lines) and len(lines) > 1 and (table := _of_indexed_lines(lines, source)):
        return table
    if len(lines) == 1:
        lines = [word.strip() for word in next(csv.reader(lines), [])]
    if not any(lines):
        raise InputError(f"{source} is empty: it holds no names.")
    if "" in lines and len(lines) < 1000:
        raise InputError(
            f"{source} has an empty line among its names, which would shift the rest. Remove it."
        )
    return Names(tuple(lines), source, is_vocabulary=bool({"[UNK]", "<unk>"} & set(lines)))


def _of_mapping(document: dict[Any, Any], source: str) -> Names:
    """Return the names in a config, a tokenizer, a vocabulary or a map from indices."""
    match document:
        case {"id2label": dict(by_index)}:
            return _of_mapping(by_index, source)
        case {"model": {"vocab": dict(vocabulary)}}:
            pairs = [(index, token) for token, index in vocabulary.items()]
        case {"model": {"vocab": list(scored)}} if all(isinstance(e, list) and e for e in scored):
            pairs = [(index, entry[0]) for index, entry in enumerate(scored)]  # a Unigram model
        case _ if all(type(index) is int for index in document.values()):
            pairs = [(index, token) for token, index in document.items()]
        case _ if all(re.fullmatch(r"[0-9]{1,9}", str(index)) for index in document):
            names = (
                name[-1] if isinstance(name, list) and name else name for name in document.values()
            )
            return _numbered(list(zip(map(int, document), names, strict=True)), source, False)
        case _:
            raise InputError(
                f"{source} holds no class names: it has no id2label, and no vocabulary."
            )
    added = document.get("added_tokens")
    if isinstance(added, list):
        for token in added:
            if isinstance(token, dict):
                pairs.append((token.get("id"), token.get("content")))
    tokens = _numbered(pairs, source, True)
    tokens.spellings = _spellings(document, tokens.words, {index for index, _ in pairs})
    return tokens


def _spellings(
    tokenizer: dict[Any, Any], words: Sequence[str], known: set[int]
) -> list[bytes | None] | None:
    """Return the bytes of a tokenizer.json's tokens; None if it loses spaces, as WordPiece does."""
    model, added = tokenizer.get("model"), tokenizer.get("added_tokens")
    if not isinstance(model, dict) or model.get("end_of_word_suffix"):
        return None
    steps = repr([tokenizer.get(step) for step in ("normalizer", "pre_tokenizer", "decoder")])
    if "ByteLevel" not in steps and "▁" not in steps:
        return None
    spell = of_byte_level if "ByteLevel" in steps else of_sentence_piece
    spellings = [spell(word) if index in known else None for index, word in enumerate(words)]
    for token in (
        token for token in (added if isinstance(added, list) else ()) if isinstance(token, dict)
    ):
        text = words[token["id"]].replace("▁", " ").encode(errors="replace")
        spellings[token["id"]] = None if token.get("special") else text
    return spellings


def _numbered(pairs: list[tuple[Any, Any]], source: str, is_vocabulary: bool) -> Names:
    if not pairs or not all(
        type(index) is int and 0 <= index < limits.CLASSES for index, _ in pairs
    ):
        raise InputError(f"{source} must number its names from 0, up to {limits.CLASSES:,}.")
    by_index = dict(pairs)
    words = tuple(str(by_index.get(index, index)) for index in range(max(by_index) + 1))
    return Names(words, source, is_vocabulary)

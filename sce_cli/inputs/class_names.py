"""--names: a list of class names, a model's config.json, or a tokenizer's vocabulary."""

import csv
import json
import re
from typing import Any

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed, quoted
from sce_cli.inputs.arguments import Argument
from sce_cli.problem.data import Names
from sce_cli.readers import source_name, text


def read(argument: Argument) -> Names:
    if argument.members:
        raise InputError(f"--names takes one file. Choose from {listed(argument.members, 8)}.")
    if argument.path is None:
        if "," not in argument.text:
            raise InputError(
                f"There is no file {quoted(argument.text)} for --names. Typed names need commas."
            )
        source, content = "the names argument", argument.text.strip()
        if not content.startswith(("[", "{")):
            return Names(tuple(word.strip() for word in content.split(",")), source)
    elif argument.name:
        from sce_cli.inputs.files import words_of

        return Names(tuple(words_of(argument)), argument.text)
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
        else of_mapping(document, source)
    )


def _of_lines(content: str, source: str) -> Names:
    lines = [line.strip(" \t") for line in content.strip("\n").split("\n")]
    if len(lines) == 1:
        lines = [word.strip() for word in next(csv.reader(lines), [])]
    if not any(lines):
        raise InputError(f"{source} is empty: it holds no names.")
    if "" in lines and len(lines) < 1000:
        raise InputError(
            f"{source} has an empty line among its names, which would shift the rest. Remove it."
        )
    return Names(tuple(lines), source, is_vocabulary=bool({"[UNK]", "<unk>"} & set(lines)))


def of_mapping(document: dict[Any, Any], source: str) -> Names:
    match document:
        case {"id2label": dict(by_index)}:
            return of_mapping(by_index, source)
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
    for token in added if isinstance(added, list) else ():
        pairs += [(token.get("id"), token.get("content"))] if isinstance(token, dict) else []
    return _numbered(pairs, source, True)


def _numbered(pairs: list[tuple[Any, Any]], source: str, is_vocabulary: bool) -> Names:
    if not pairs or not all(
        type(index) is int and 0 <= index < limits.CLASSES for index, _ in pairs
    ):
        raise InputError(f"{source} must number its names from 0, up to {limits.CLASSES:,}.")
    by_index = dict(pairs)
    words = tuple(str(by_index.get(index, index)) for index in range(max(by_index) + 1))
    return Names(words, source, is_vocabulary)

"""--head: the output layer that turns hidden states into logits. It is known, or witnessed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import isclose, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from sce_cli.arrays.product import Floats, Head, Product
from sce_cli.arrays.scratch import in_c_order, reshaped
from sce_cli.arrays.views import Transposed
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import quoted, shape_text
from sce_cli.formats.data import Data
from sce_cli.formats.opener import Opener
from sce_cli.language import head_sources
from sce_cli.language.witness import Testimony, testimony_of

if TYPE_CHECKING:
    from sce_cli.problem.options import Options

_SAVE_A_WITNESS = "save the model's own logits[:, -1] as last_logits beside the hidden states"


def fitted(head: Head, hidden: Data, device: Any) -> Head:
    """Return the head as classes × the width of these hidden states."""
    shape, width = head.weight.shape, hidden.values.shape[-1]
    if width not in shape:
        raise InputError(
            f"The hidden states in {hidden.source} are {width:,} wide, but {head.source} is "
            f"{shape_text(shape)}. Check that both come from one model."
        )
    if shape[1] != width:
        head = head._replace(weight=Transposed(head.weight, (1, 0)))
    classes = head.weight.shape[0]
    if head.bias is not None and len(head.bias) != classes:
        raise InputError(
            f"The bias has {len(head.bias):,} values, but the head has {classes:,} classes."
        )
    return head if device is None else head._replace(on_device=_on_device(head, str(device)))


def logits_of(hidden: Data, head: Head) -> Data:
    *positions, width = hidden.values.shape
    if head.weight.shape[1] != width:
        raise InputError(f"{hidden.source} is {width:,} wide, unlike the first hidden states.")
    flat = reshaped(in_c_order(hidden.values), (prod(positions), width))
    values = Product(flat, head, tuple(positions) or (1,))
    return Data(values, hidden.source, lines=hidden.lines, batches=hidden.batches)


def _on_device(head: Head, device: str) -> Callable[[Floats], Floats]:
    """Return the product by PyTorch. The weight goes there once, in no wider a type than it has."""
    try:
        import torch

        torch.zeros(1, dtype=torch.float64, device=device).cpu()
    except ImportError:
        raise InputError(
            "--device needs PyTorch beside sce. Install it, or leave it out."
        ) from None
    except Exception as error:  # torch raises many kinds
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"PyTorch cannot compute in float64 on {device!r}: {reason}") from None

    @cache
    def slabs() -> list[Any]:
        return [torch.tensor(head.weight[slab], device=device) for slab in head.slabs()]

    def product(hidden: Floats) -> Floats:
        states = torch.tensor(hidden, device=device)
        logits: Floats = torch.cat([states @ slab.double().T for slab in slabs()], 1).cpu().numpy()
        return logits

    return product


def _scaled(factor: float, options: "Options") -> Edit:
    """Return the answer that puts the model's factor into the temperature, unless it is there."""
    temperature = options.temperature
    if not isclose(temperature * factor, 1, rel_tol=0.01):
        temperature = float(f"{temperature / factor:.7g}")
    changes = {"temperature": temperature, "allow": ("head-scale",)}
    return Edit("the model scales its logits", changes)


class Heads:
    """The heads of a call, each read once, and fitted to the first hidden states."""

    def __init__(self, options: "Options", opener: Opener) -> None:
        self._options = options
        given = [option for option in ("head", "head_b") if getattr(options, option) is not None]
        self._read = {option: head_sources.read(option, options, opener) for option in given}
        self._fitted: dict[str, Head] = {}
        self._witnessed: set[bool] = set()  # the sides, with True for B
        self._factor = 1.0  # by which A's witness differs. --temperature gives B the same

    @property
    def tokenizer(self) -> str | None:
        return self._read["head"].tokenizer if "head" in self._read else None

    def _option(self, *, of_b: bool) -> str:
        return "head_b" if of_b and "head_b" in self._read else "head"

    def applies(self, *, to_b: bool) -> bool:
        return self._option(of_b=to_b) in self._read

    def applied(self, hidden: Data, *, to_b: bool) -> Data:
        option = self._option(of_b=to_b)
        if option not in self._fitted:
            self._fitted[option] = fitted(self._read[option].head, hidden, self._options.device)
        return replace(logits_of(hidden, self._fitted[option]), titles=hidden.titles)

    def proved(self, logits: Data, hidden: Data, witness: Data | None, *, of_b: bool) -> Data:
        """Return a batch's logits, or stop unless they are known to be the model's own."""
        given = self._read[option := self._option(of_b=of_b)]
        if witness and (found := testimony_of(witness, hidden, self._fitted[option])):
            self._hear(found, witness.source, of_b=of_b)
            self._witnessed.add(of_b)
        if of_b in self._witnessed:
            return logits
        if of_b and option == "head":
            raise Question(
                f"--head is the head of A. If {hidden.source} is from a model whose head differs, "
                f"as a quantised one's does, give that to --head-b. Or {_SAVE_A_WITNESS}.",
                [Edit("B has the same head", {"head_b": self._options.head})],
            )
        if given.ground == "unlisted":
            model = (
                f"a model of type {quoted(given.model_type)}" if given.model_type else "its model"
            )
            stop(
                "head-transform",
                f"sce does not know what {model} does besides the product with "
                f"{given.head.source}, such as a scale or a further layer. To prove the head, "
                f"{_SAVE_A_WITNESS}.",
            )
        return replace(logits, may_be_of_another_layer=given.ground != "stated")

    def _hear(self, found: Testimony, source: str, *, of_b: bool) -> None:
        """Stop unless the witness is the product, or that under --soft-cap."""
        options, head = self._options, self._fitted[self._option(of_b=of_b)]
        cap, expected = options.soft_cap, self._factor if of_b else 1.0
        capped = found._replace(ours=cap * np.tanh(found.ours / cap)) if cap else found
        if found.agrees(expected) or capped.agrees(expected):
            return
        differs = f"{source} differs from the product with {head.source}"
        has_one_head = len({each.head.source for each in self._read.values()}) == 1
        if not of_b and has_one_head and (factor := capped.factor):
            self._factor = factor
            stop("head-scale", f"{differs} by the factor {factor:.6g}.", [_scaled(factor, options)])
            return
        advice = "The states may not be the last ones, or the model may do more than that product."
        if of_b:
            advice += " If B has a head of its own, as a quantised copy does, give it to --head-b."
        largest = np.abs(expected * capped.ours - capped.theirs).max()
        stop("head-witness", f"{differs}, by up to {largest:.3g}. {advice}")

    def in_words(self, *, of_b: bool) -> str:
        option = self._option(of_b=of_b)
        head = self._fitted.get(option) or self._read[option].head
        words = [head.source]
        if head.bias is not None:
            words.append("with its bias")
        if head.scale != 1:
            words.append(f"times {head.scale:.6g}")
        if head.cap:
            words.append(f"capped at {head.cap:g}")
        return ", ".join(words)

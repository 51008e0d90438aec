"""For each explanation, the line of PyTorch that usually causes it, and the line that mends it.

z are the logits, y the labels, p probabilities, and `each` the loss of each position. Lines are
under 70 characters, to fit a terminal.
"""

from dataclasses import replace

from sce_cli.diagnose.doctor.explanations import Match

_PLAIN = "F.cross_entropy(z, y)"
_SHIFTED = "F.cross_entropy(z[:, :-1].flatten(0, 1), y[:, 1:].flatten())"
_BY_THE_COUNT = "each.sum() / (y != -100).sum()"
_STABLE = "F.nll_loss(z.log_softmax(1), y)"
_PERPLEXITY = "torch.exp(total_loss / scored_positions)"
_IN_FLOAT32 = "F.cross_entropy(z.float(), y)"
_BINARY = "F.binary_cross_entropy_with_logits(z.squeeze(1), y)"

LINES = {
    "normalization-full": ("each.mean()", _BY_THE_COUNT),
    "normalization-batch-size": ("each.sum() / len(y)", _BY_THE_COUNT),
    "normalization-valid": ("(weight * each).mean()", "(weight * each).sum() / weight.sum()"),
    "normalization-weights": ("(weight * each).sum() / weight.sum()", "(weight * each).mean()"),
    "sum": ('F.cross_entropy(z, y, reduction="sum")', _PLAIN),
    "per-element": ("-(one_hot * p.log()).mean()", "-(one_hot * p.log()).sum(1).mean()"),
    "accumulation": ("loss /= steps; print(loss)", "print(loss); loss /= steps"),
    "without-loss-weight": ("print(loss)", "print(loss_weight * loss)"),
    "mean-of-means": ("sum(batch_means) / len(batch_means)", "total_loss / scored_positions"),
    "mean-perplexity": ("losses.exp().mean()", _PERPLEXITY),
    "perplexity": ("print(loss.exp())", "print(loss)"),
    "mixed-base": ("2 ** loss", _PERPLEXITY),
    "base-2": ("-torch.log2(p)", "-torch.log(p)"),
    "base-10": ("-torch.log10(p)", "-torch.log(p)"),
    "base-e": ("-torch.log(p)", "-torch.log2(p)"),
    "negated": ("p.log().mean()", "-p.log().mean()"),
    "one-sample": ("each[0]", "each.mean()"),
    "other-class": ("-p[y - 1].log()", "-p[y].log()"),
    "arguments-swapped": ("loss_function(y, z)", "loss_function(z, y)"),
    "wrong-axis": ("z.log_softmax(dim=0)", "z.log_softmax(dim=class_axis)"),
    "reshape-without-transpose": ("z.reshape(new_shape)", "z.movedim(class_axis, new_axis)"),
    "shifted": (_SHIFTED, "F.cross_entropy(z.flatten(0, 1), y.flatten())"),
    "unshifted": ("F.cross_entropy(z.flatten(0, 1), y.flatten())", _SHIFTED),
    "shifted-twice": ("model(ids[:, :-1], labels=ids[:, 1:])", "model(ids, labels=ids)"),
    "shifted-across-sequences": (
        "F.cross_entropy(z.flatten(0, 1)[:-1], y.flatten()[1:])",
        _SHIFTED,
    ),
    "padding-scored": ("y = input_ids", "y = input_ids.masked_fill(attention_mask == 0, -100)"),
    "left-padding": (
        "y[attention_mask == 0] = -100",
        "y[:, 1:][attention_mask[:, :-1] == 0] = -100",
    ),
    "align-corners": (
        "F.interpolate(z, size, align_corners=A)",
        "F.interpolate(z, size, align_corners=not A)",
    ),
    "softmax-twice": ("F.cross_entropy(z.softmax(1), y)", _PLAIN),
    "logits-as-probabilities": (
        "keras.losses.SparseCategoricalCrossentropy()",
        "keras.losses.SparseCategoricalCrossentropy(from_logits=True)",
    ),
    "nll-of-probabilities": ("F.nll_loss(z.softmax(1), y)", _STABLE),
    "nll-of-logits": ("F.nll_loss(z, y)", _STABLE),
    "renormalized": ("F.cross_entropy(p.log(), y)", "F.nll_loss(p.log(), y)"),
    "binary": ("F.binary_cross_entropy_with_logits(z, one_hot)", _PLAIN),
    "broadcast": ("-(y * p.log() + (1 - y) * (1 - p).log()).mean()  # p is N×1", _BINARY),
    "positive-term-only": ("-(y * p.log()).mean()", _BINARY),
    "kl-divergence": ("F.kl_div(z.log_softmax(1), targets)", "F.cross_entropy(z, targets)"),
    "label-smoothing": (
        "F.cross_entropy(z, y, label_smoothing=other)",
        "F.cross_entropy(z, y, label_smoothing=meant)",
    ),
    "smoothing-counts-ignored": ("-log_p.mean(-1).sum()", "-log_p.mean(-1)[y != -100].sum()"),
    "z-loss": ("print(loss + 1e-4 * z.logsumexp(-1).square().mean())", "print(loss)"),
    "soft-cap": ("F.cross_entropy(cap * torch.tanh(z / cap), y)", _PLAIN),
    "focal": ("((1 - p) ** 2 * each).mean()", "each.mean()"),
    "zero-padded": ("F.pad(z, (0, extra))", "F.pad(z, (0, extra), value=-math.inf)"),
    "rounded-probabilities": ("-log(round(p, 2))", "round(-log(p), 2)"),
    "clipped": ("F.nll_loss((p + epsilon).log(), y)", _STABLE),
    "unclipped": (_STABLE, "F.nll_loss(p.clamp(min=epsilon).log(), y)"),
    "cancellation": ("z.logsumexp(1) - z[rows, y]", _STABLE),
    "low-precision": ("F.cross_entropy(z, y)  # z has 16 bits", _IN_FLOAT32),
    "float16-overflow": ("F.cross_entropy(z, y)  # z has 16 bits", _IN_FLOAT32),
    "exp-overflow": ("(z.exp() / z.exp().sum(1, keepdim=True)).log()", "z.log_softmax(1)"),
    "zero-times-infinity": ("-(one_hot * log_p).sum(1)", "-log_p[rows, y]"),
}


def with_its_lines(match: Match) -> Match:
    """Return the match with its two lines. The loss as given, or ln C, is no line's fault."""
    usual, mended = LINES.get(match.code, (None, None))
    return replace(match, usual_line=usual, mended_line=mended)

"""sce check on batches of sequences, and its try of PyTorch's -100."""

import numpy as np
import pytest
from support import log_softmax, position_losses

import sce_cli

torch = pytest.importorskip("torch")
F = torch.nn.functional


def causal(logits, labels, reduction="mean"):
    return F.cross_entropy(
        logits[:, :-1].transpose(1, 2).double(), labels[:, 1:], reduction=reduction
    )


def across_sequences(logits, labels):
    return F.cross_entropy(logits.flatten(0, 1)[:-1], labels.flatten()[1:])


def mean_of_means(logits, labels):
    return (causal(logits, labels, "none").sum(1) / (labels[:, 1:] != -100).sum(1)).mean()


def with_its_gradient(logits, labels):
    slopes = np.exp(log_softmax(logits)) - (labels[..., None] == np.arange(logits.shape[-1]))
    return position_losses(logits, labels).mean(), slopes / labels.size


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (causal, {"shift": True}),
        (causal, {"like": "transformers", "dtype": "bfloat16"}),
        (lambda z, y: causal(z, y, "none"), {"shift": True, "like": "torch"}),
        (lambda z, y: F.cross_entropy(z.flatten(0, 1), y.flatten(), reduction="none"), {}),
        (lambda h, w, y: causal(h @ w.T, y), {"shift": True, "linear": True, "classes": 12}),
        (
            lambda z, t: F.cross_entropy(z.flatten(0, 1), t.flatten(0, 1)),
            {"one_hot": True, "classes": 5},
        ),
    ],
)
def test_sound_losses_pass(function, options):
    found = sce_cli.check(function, sequences=True, arrays="torch", **options)
    allowed = {"masked-classes", "ignored-labels"} if "classes" in options else set()
    assert {each.code for each in found.findings} | found.skipped.keys() <= allowed, found
    assert {"long-batch", "gradient", "upstream-gradient"} <= set(found.passed)


def test_a_numpy_function_returns_its_gradient_in_the_shape_of_the_sequences():
    found = sce_cli.check(with_its_gradient, sequences=True, classes=7)
    assert found.verdict == "pass" and "gradient" in found.passed


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("like", [None, "torch"])
def test_the_two_faults_of_sequences_are_found(dtype, like):
    options = {"sequences": True, "shift": True, "dtype": dtype, "like": like, "classes": 10}
    for function, cause in ((across_sequences, "start of the next"), (mean_of_means, "the means")):
        finding = sce_cli.check(function, **options).findings[0]
        assert np.ndim(finding.logits) == 3 and np.shape(finding.logits)[:2] == np.shape(
            finding.labels
        )
        assert cause in finding.message


def test_only_one_probe_tries_minus_100_and_only_on_pytorch():
    counts_them = sce_cli.check(
        lambda z, y: F.cross_entropy(z, y, reduction="none").mean(), classes=9
    )
    assert [finding.code for finding in counts_them.findings] == ["ignored-labels"]
    refuses = sce_cli.check(
        lambda z, y: -z.log_softmax(1).gather(1, y[:, None]).mean(), arrays="torch"
    )
    assert refuses.verdict == "pass" and "-100" in refuses.skipped["ignored-labels"]
    assert "ignored-labels" in sce_cli.check(position_losses, classes=9).skipped


def test_a_causal_loss_without_the_option_is_told_to_shift():
    assert "add shift=True" in sce_cli.check(causal, sequences=True, classes=5).findings[0].fix

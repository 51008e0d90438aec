"""The functions that `sce_cli` exports."""

import ast
import dataclasses
import inspect
import pickle
import re

import numpy as np
import pytest
from pytest import approx
from support import DIGITS, ROOT, json_of, mean_loss, position_losses

import sce_cli
from sce_cli.api.keywords import with_keywords
from sce_cli.problem.options import DECLARED, Options, taken_by

Z, Y = (np.load(path) for path in DIGITS)
COMMANDS = {"losses": "loss", "report": "loss", "gradient": "grad"}
FUNCTIONS = [name for name in sce_cli.__all__ if name.islower() and name != "pick"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_keywords_are_the_options_and_each_is_explained(name):
    function = getattr(sce_cli, name)
    parameters = inspect.signature(function).parameters
    left_out = {"by"} if name == "loss" else set()  # one number has no groups
    options = parameters.keys() & DECLARED.keys() - ({"device"} if name == "check" else set())
    assert options == {*taken_by(COMMANDS.get(name, name))} - left_out
    explained = dict(re.findall(r"^ +(\w+): (.+)", function.__doc__, re.MULTILINE))
    assert list(explained) == list(parameters)
    for keyword in options - {"names", "ignore_label"}:
        assert explained[keyword] == DECLARED[keyword].help
        assert parameters[keyword].default == getattr(Options(), keyword)


def test_a_keyword_that_does_not_apply_is_refused_in_the_functions_name():
    with pytest.raises(TypeError, match=r"^softmax\(\).*label_smoothing"):
        sce_cli.softmax(Z, label_smoothing=0.1)
    with pytest.raises(TypeError, match=r"^loss\(\).*softmax_only"):
        sce_cli.loss(Z, Y, softmax_only=True)


def test_shape_takes_numpy_integers():
    assert sce_cli.loss(Z.ravel(), Y, shape=np.array(Z.shape)) == approx(mean_loss(Z, Y))
    assert sce_cli.softmax(Z.ravel(), shape=(np.int32(450), np.uint8(10))).shape == Z.shape


@pytest.mark.parametrize("name", ["loss", "losses", "gradient", "compare", "calibrate"])
def test_warnings_point_at_the_caller_and_strict_raises(name):
    function, logits = getattr(sce_cli, name), [[7, 3], [6, 4]]
    arguments = (logits, logits if name == "compare" else [0, 1])
    with pytest.warns(sce_cli.Assumption) as caught:
        function(*arguments, names=[*"abc"])
    assert caught[0].filename == __file__ and "3 class names" in str(caught[0].message)
    with pytest.raises(sce_cli.InputError, match="names-count"):
        function(*arguments, names=[*"abc"], strict=True)


def test_losses():
    each = position_losses(Z, Y)
    assert sce_cli.losses(Z, Y) == approx(each)
    assert sce_cli.losses(Z.reshape(9, 50, 10), Y.reshape(9, 50)) == approx(
        each.reshape(9, 50).mean(1)
    )
    assert sce_cli.losses(Z, Y, per="class") == approx(np.bincount(Y, each) / np.bincount(Y))


@pytest.mark.parametrize(
    ("name", "arrays"),
    [("compare", (Z, 2 * Z, Y)), ("calibrate", (Z, Y)), ("doctor", (Z[:, ::-1], Y))],
)
def test_a_report_is_frozen_and_has_the_json_keys(name, arrays):
    report = getattr(sce_cli, name)(*arrays)
    for key, value in json_of(name, *arrays, code=None).items():
        if isinstance(value, list):
            assert all(
                hasattr(item, inner)
                for item, each in zip(getattr(report, key), value, strict=True)
                for inner in each
            )
        else:
            assert getattr(report, key) == value
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.notices = ()


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_tensors_as_a_model_gives_them(dtype):
    torch = pytest.importorskip("torch")
    logits = (torch.tensor(Z, requires_grad=True) * 1).to(getattr(torch, dtype))
    labels, mask = torch.tensor(Y), torch.tensor(Y > 0)
    expected = torch.nn.functional.cross_entropy(logits.double()[mask], labels[mask])
    assert sce_cli.loss(logits, labels, mask=mask) == approx(expected.item(), rel=1e-13)
    assert sce_cli.compare(logits, logits).kl == 0
    found = sce_cli.doctor(logits, labels, mask=mask, reported=expected.float())
    assert [match.code for match in found.matches] == ["as-given"]


def test_labels_by_name():
    assert sce_cli.loss([[1, 2], [3, 5]], ["b", "a"], names={0: "a", 1: "b"}) == approx(
        mean_loss([[1, 2], [3, 5]], [1, 0])
    )


def test_the_doctors_fix_is_a_call_that_gives_what_it_promises():
    (finding,) = sce_cli.doctor(Z, Y + 1, base=2).findings
    assert (
        "`sce_cli.loss(logits, labels, first_label=1, base='2')` gives "
        f"{sce_cli.loss(Z, Y, base=2):.7g}." in finding.fix
    )


@pytest.mark.parametrize("name", ["loss", "losses", "gradient", "calibrate"])
def test_labels_of_none_are_refused(name):
    with pytest.raises(sce_cli.InputError, match="labels is None"):
        getattr(sce_cli, name)(Z, None)


def test_reports_can_be_sent_to_another_process():
    for report in (sce_cli.compare(Z, 2 * Z, Y), sce_cli.doctor(Z, Y, reported=1.5)):
        assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Use --per class.", "Use per='class'."),
        ("Leave --from out, or add --no-shift", "Leave `from_` out, or add shift=False"),
        ("Give --shape 1,12, or --axis -1.", "Give shape=(1, 12), or axis=-1."),
        ("The column '--id' is no --id none", "The column '--id' is no id='none'"),
    ],
)
def test_a_message_names_keywords(message, expected):
    assert with_keywords(message) == expected


def test_no_message_leaves_a_keyword_without_its_value():
    trees = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "sce_cli").rglob("*.py"))
    texts = [getattr(node, "value", None) for tree in trees for node in ast.walk(tree)]
    messages = [text for text in texts if isinstance(text, str) and " --" in f" {text}"]
    assert len(messages) > 100
    assert [text for text in messages if re.search(r"\w=(\s|[.,]|$)", with_keywords(text))] == []

"""Settings from Caffe nets. The losses were recorded from Caffe 1.0."""

import re

import numpy as np
import pytest
from pytest import approx
from support import (
    EXAMPLE,
    EXAMPLE_LOSS,
    SAMPLES,
    assert_refused,
    json_of,
    loss_of,
    npy_of,
    past_the_stop,
    saved,
    sce,
)

NET = (SAMPLES / "net.prototxt").read_text()
CSV = (SAMPLES / "logits.csv", SAMPLES / "labels.csv")
LOSS = approx(0.49271506)


def layer(settings="", name="loss"):
    return (
        f'layer {{ name: "{name}" type: "SoftmaxWithLoss" bottom: "s" bottom: "y" {settings} }}\n'
    )


def net(text):
    return "--prototxt", saved("net.prototxt", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (layer(), 0.49271506),
        (layer("loss_weight: 0.3f"), 0.14781453),
        (layer("loss_param { ignore_label: 2 }"), 0.16325462),
        (layer("loss_param { ignore_label: 2 normalization: FULL }"), 0.08162731),
        (layer("loss_param: < normalize: false >"), 1.9708602),
        (layer("loss_param { normalize: false; normalization: 3 }"), 3.9417205),
        ("\ufeff" + layer().replace(" ", "\u00a0").replace("\n", "\r\n"), 0.49271506),
        ("type: 'SoftmaxWithLoss' loss_param { normalization: NONE }", 3.9417205),
        ("layers { type: RELU } layers { type: SOFTMAX_LOSS loss_weight: 0.3 }", 0.14781453),
        (layer("include { phase: TRAIN }") + layer("include { phase: TEST }"), 0.49271506),
    ],
)
def test_settings(text, expected):
    assert loss_of(*EXAMPLE, *net(text)) == approx(expected)


def test_the_settings_are_shown_and_options_override_them():
    options = net(layer("loss_weight: 2 loss_param { ignore_label: 2 normalization: NONE }"))
    assert (
        "ignore_label 2, normalization NONE, loss_weight 2"
        in sce("loss", *EXAMPLE, *options).stderr
    )
    overrides = ("--loss-weight", 1, "--ignore-label", 9, "--reduction", "mean")
    assert loss_of(*EXAMPLE, *options, *overrides) == LOSS


@pytest.mark.parametrize(
    "text",
    [
        NET,
        'input: ["y", "s"] input_dim: [2, 1, 2, 2, 2, 3, 2, 2]' + layer(),
        'input: "s" input_shape { dim: [2, 3, 2, 2] }' + layer(),
    ],
)
def test_the_input_gives_the_shape(text):
    assert loss_of(*CSV, *net(text)) == LOSS


def test_one_image_is_repeated_over_the_nets_batch():
    image, labels = (np.load(path)[1] for path in EXAMPLE)
    report = json_of("loss", image, labels, *net(NET), "--per", "sample")
    assert report["losses"] == approx([0.42458028] * 2)


def test_logits_that_disagree_keep_their_shape():
    rows = np.moveaxis(np.load(EXAMPLE[0]), 1, -1).reshape(8, 3)
    assert loss_of(rows, EXAMPLE[1], *net(NET)) == LOSS


def test_the_multinomial_loss_takes_probabilities_through_a_softmax():
    text = """input: "s" input_shape { dim: [2, 3, 2, 2] }
        layer { type: "Softmax" bottom: "s" top: "p" }
        layer { type: "MultinomialLogisticLoss" bottom: "p" loss_param { ignore_label: 2 } }"""
    chances = npy_of("softmax", EXAMPLE[0]).reshape(6, 4)
    assert past_the_stop("skipped-field", "loss", chances, EXAMPLE[1], *net(text))["loss"] == LOSS


def test_a_softmax_layer_gives_its_axis():
    options = net('layer { type: "Softmax" softmax_param { axis: 0 } }')
    assert json_of("softmax", "[[0,1],[0,1]]", *options) == [[0.5, 0.5], [0.5, 0.5]]


def test_choosing_among_layers():
    options = net(layer(name="main") + layer("loss_weight: 0.3", "side"))
    assert_refused("main, side.*--layer", "loss", *EXAMPLE, *options)
    assert loss_of(*EXAMPLE, *options, "--layer", "side") == approx(0.14781453)
    options = net(layer("include { phase: TRAIN } loss_weight: 2") + layer("include { phase: 1 }"))
    assert_refused("loss:TRAIN, loss:TEST", "loss", *EXAMPLE, *options, "--layer", "loss")
    assert loss_of(*EXAMPLE, *options, "--layer", "loss:TEST") == LOSS


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("\n\n" + layer("loss_weight: heavy"), "line 3"),
        ("\n" + layer()[:-3], "line 2"),
        (layer("loss_param { normalization: none }"), "line 1"),
        ('layer { name: "l2" type: "EuclideanLoss" }', r"l2 \(EuclideanLoss\)"),
        (layer() + "layers { type: RELU }", "mixes"),
        ("a {" * 5000, "limit|line 1"),
    ],
    ids=lambda value: value[-30:],
)
def test_refused_nets(text, pattern):
    assert_refused(pattern, "loss", *EXAMPLE, *net(text))


def test_a_misspelt_field_stops():
    text = layer("loss_param { ignore_lable: 2 } param { lr_mult: 2 } # loss_wieght: 2\n")
    errors = sce("loss", *EXAMPLE, *net(text), code=2).stderr
    assert "Should it be loss_param.ignore_label?" in errors and "--allow skipped-field" in errors


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("loss_param { class_weighting: 2 }", "class_weighting"),
        ("normalization: FULL", "Should it be loss_param.normalization?"),
        ('bottom: "w"', "extra bottom 'w'"),
    ],
)
def test_settings_that_are_not_followed_stop(settings, cause):
    assert_refused(re.escape(cause), "loss", *EXAMPLE, *net(layer(settings)))


def test_a_net_contradicts_another_framework():
    assert_refused("contradicts", "loss", *EXAMPLE, *net(NET), "--like", "torch")


def test_a_forks_layer_types_do_no_harm():
    text = (
        'layers { type: IMAGE_SEG_DATA new_param { type: X } }\nlayers { name: "type: 9" type: 21 }'
    )
    assert "Warning" not in sce("loss", *EXAMPLE, *net(text)).stderr
    assert loss_of(*EXAMPLE, *net(text)) == approx(EXAMPLE_LOSS)


@pytest.mark.parametrize(
    "field", ["softmaxloss_param { ignore_label: 0 }", "ignore_label: 0", "softmax_param { t: 2 }"]
)
def test_a_forks_field_of_the_loss_layer_stops(field):
    errors = sce("loss", *EXAMPLE, *net(layer(field)), code=2).stderr
    assert "--allow skipped-field" in errors and field.split()[0].rstrip(":") in errors


def test_exclude_rules_name_the_phase():
    text = layer("exclude { phase: TEST }") + layer("loss_weight: 2 exclude { phase: TRAIN }")
    assert loss_of(*EXAMPLE, *net(text), "--layer", "loss:TEST") == approx(2 * EXAMPLE_LOSS)
    assert_refused("loss:TRAIN, loss:TEST", "loss", *EXAMPLE, *net(text))


def test_a_loss_param_outside_its_layer_gets_a_warning():
    net = saved("net", 'layer { type: "SoftmaxWithLoss" }\nloss_param { ignore_label: 1 }')
    assert_refused("outside every layer", "loss", "1,2", "1", "--prototxt", net, "--strict")

"""Files as people save them, each of which can be taken for something that it is not."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import answers_to, assert_refused, json_of, log_softmax, loss_of, offered_losses, sce

RNG = np.random.default_rng(0)
Z = 2 * RNG.standard_normal(200)
P = 1 / (1 + np.exp(-Z))
Y = (RNG.random(200) < P).astype(int)
LOSS, IDS = (np.logaddexp(0, Z) - Y * Z).mean(), np.arange(200)
CLASSES = RNG.integers(3, size=200)
CHANCES = np.exp(log_softmax(RNG.standard_normal((200, 3)) + 2 * np.eye(3)[CLASSES]))
CLASS_LOSS = -np.log(CHANCES[IDS, CLASSES]).mean()


def csv(name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


@pytest.mark.parametrize("title", ["prediction_score", "confidence"])
def test_the_confidence_of_a_binary_model_is_no_probability_of_yes(title):
    file = csv(target=Y, prediction_label=(P > 0.5) * 1, **{title: np.maximum(P, 1 - P)})
    assert_refused("predicted class", "loss", file)


def test_file_names_join_the_ids_that_they_spell():
    order = np.argsort(IDS.astype(str))
    entry = csv("entry.csv", filename=[f"test/{n}.jpg" for n in order], prob=P[order])
    assert loss_of(entry, csv(id=IDS, label=Y)) == approx(LOSS)


def test_two_entries_without_labels_are_not_one_softmax():
    other = (P + 0.5) / 2
    kl = (P * np.log(P / other) + (1 - P) * np.log((1 - P) / (1 - other))).mean()
    files = csv("a.csv", id=IDS, target=P), csv("b.csv", id=IDS, target=other)
    for inputs in (files, (P, other)):
        assert float(sce(*answers_to("compare", *inputs, "-q")[0]).stdout) == approx(kl)


def test_a_score_of_the_other_label_is_asked_about():
    assert offered_losses(csv(y_true=Y, prob_0=1 - P))[0] == approx(LOSS)
    assert offered_losses(csv(label=Y, prob_fake=P, prob_real=1 - P))[0] == approx(LOSS)
    assert approx(LOSS) in offered_losses(csv(prob=P, label=Y + 1))


def test_a_feature_called_class_does_not_beat_the_column_that_the_entry_names():
    key = csv("key.csv", id=IDS, delayed=Y, Class=Y[::-1])
    assert offered_losses(csv(id=IDS, delayed=P), key)[0] == approx(LOSS)


def test_the_key_before_the_entry_gets_the_swap():
    files = csv("key.csv", id=IDS, target=Y), csv(id=IDS, target=P)
    assert offered_losses(*files) == approx([LOSS])
    assert offered_losses(np.eye(3)[CLASSES], CHANCES)[0] == approx(CLASS_LOSS)


def test_a_margin_beside_weights_is_the_score():
    assert loss_of(csv(label=Y, margin=Z, weight=RNG.random(200))) == approx(LOSS)


def test_an_array_named_as_probabilities_is_never_logits():
    np.savez("a", probs=CHANCES / 2, labels=CLASSES)
    assert_refused("do not sum to", "loss", "a.npz")


def test_one_hot_labels_in_the_same_table_are_offered():
    truth = {f"true_{name}": (place == CLASSES) * 1 for place, name in enumerate("abc")}
    file = csv(**truth, **{f"pred_{name}": CHANCES[:, place] for place, name in enumerate("abc")})
    assert offered_losses(file)[0] == approx(CLASS_LOSS)


def test_initials_are_offered_as_the_classes_names():
    columns = dict(zip(("p_home", "p_draw", "p_away"), CHANCES.T, strict=True))
    assert offered_losses(csv(label=np.array([*"HDA"])[CLASSES], **columns))[0] == approx(
        CLASS_LOSS
    )


def test_a_padding_mask_is_not_offered_as_the_positions_to_keep():
    np.savez("a", logits=np.log(CHANCES), labels=CLASSES, padding_mask=IDS > 150)
    (only,) = answers_to("loss", "a.npz")
    assert json_of(*only)["ignored"] == 0

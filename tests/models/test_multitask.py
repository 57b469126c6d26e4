import pytest
import torch
from lightning import Trainer
from sklearn.metrics import f1_score
from torch.nn.functional import cross_entropy

from faultshift.datamodules.batch import Batch
from faultshift.datamodules.vibration import VibrationData
from faultshift.models.multitask import Multitask

SCHEMA = {"shape": [1, 32, 32], "tasks": {"health": list("abcd"), "speed": list("xyz")}}


def get_layer_name(key):
    return key.split(".")[2]


def test_the_loss_is_both_cross_entropies_and_l2_before_each_output():
    model = Multitask(SCHEMA)
    labels = {"health": torch.tensor([0, 3, 1]), "speed": torch.tensor([2, 2, 0])}
    batch = Batch(torch.rand(3, 1, 32, 32), labels, torch.zeros(3, dtype=bool), torch.arange(3))
    output, layers = model(batch.features), model.net.layers
    expected = sum(cross_entropy(output[task].logits, labels[task]) for task in labels)
    expected += 0.04 * sum((layers[name][0].weight ** 2).sum() for name in ("F1", "F3"))
    torch.testing.assert_close(model.training_step(batch), expected)


@pytest.mark.parametrize(
    ("tasks", "copied"), [(["health", "speed"], "C1 C2 C3 C4 C5"), (["health"], "C1 C2 C4 C5")]
)
def test_transfer_copies_the_convolutions_and_nothing_else(tasks, copied):
    source = Multitask({**SCHEMA, "tasks": {task: SCHEMA["tasks"][task] for task in tasks}})
    state = {key: torch.full_like(value, 7) for key, value in source.state_dict().items()}
    target = Multitask(SCHEMA)
    target.transfer_weights(state)
    for key, value in target.state_dict().items():
        assert bool((value == 7).all()) == (get_layer_name(key) in copied), key


def test_frozen_weights_and_statistics_do_not_move_under_a_plain_trainer():
    data = VibrationData(
        dataset="simulated",
        features={"name": "bispectrum", "nfft": 32},
        source="small",
        target="large",
        windows_per_recording=20,
    )
    model = Multitask(data.schema, freeze=("C1", "C4", "F2"))
    before = {key: value.clone() for key, value in model.state_dict().items()}
    trainer = Trainer(accelerator="cpu", max_epochs=2, logger=False, enable_progress_bar=False)
    trainer.fit(model, data)
    for key, value in model.state_dict().items():
        assert torch.equal(value, before[key]) == (get_layer_name(key) in ("C1", "C4", "F2")), key
    predicted = torch.cat([batch["health"] for batch in trainer.predict(model, data)]).argmax(dim=1)
    labels = torch.cat([batch.labels["health"] for batch in data.test_dataloader()])
    expected = 100 * f1_score(labels, predicted, average="macro")
    assert trainer.test(model, data)[0]["test/health_f1"] == pytest.approx(expected)

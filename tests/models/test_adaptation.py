import pytest
import torch
from lightning import Trainer
from torch.utils.data import DataLoader

import faultshift
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch
from faultshift.models.catalog import iterate_classes
from faultshift.models.losses.minimax import entropy
from faultshift.models.method import Method
from faultshift.models.mmec import MMEC

TASKS = {"health": list("abc"), "speed": list("xy")}
ALIGNING_METHODS = ["MMEC", "MinimaxOnly", "DDC", "CORAL", "BDA", "DANN", "DAAN"]


def create_mixed_batch(shape):
    """Return five source windows that lack class c, and nine target windows."""
    torch.manual_seed(0)
    is_target = torch.arange(14) >= 5
    labels = torch.where(is_target, UNLABELLED, torch.arange(14) % 2)
    features = torch.randn(14, *shape) + is_target.reshape(-1, *[1] * len(shape))
    return Batch(features, dict.fromkeys(TASKS, labels), is_target, torch.arange(14))


def find_method_class(name):
    return next(item for item in iterate_classes(Method) if item.__name__ == name)


def build_method(monkeypatch, name, shape, progress=0.5):
    method_class = find_method_class(name)
    monkeypatch.setattr(method_class, "progress", progress, raising=False)
    torch.manual_seed(0)
    return method_class({"shape": shape, "tasks": TASKS})


def compute_alignment_loss(model, batch):
    return sum(model.alignment(batch, model(batch.features)).values())


@pytest.mark.parametrize(("part", "sign"), [("heads", 1), ("views", -1), ("extractor", -1)])
def test_minimax_step_raises_entropy_by_the_classifiers_and_lowers_it_by_the_rest(part, sign):
    batch = create_mixed_batch([4, 35])
    model = MMEC({"shape": [4, 35], "tasks": {"health": TASKS["health"]}})

    def compute_target_entropy():
        embedding = model(batch.features)["health"].embedding[batch.is_target]
        return entropy(model.net.heads["health"](embedding)).item()

    before, loss = compute_target_entropy(), compute_alignment_loss(model, batch)
    assert loss.item() == pytest.approx(-0.6 * before)
    loss.backward()
    torch.optim.SGD(getattr(model.net, part).parameters(), 1e-3).step()
    assert sign * (compute_target_entropy() - before) > 0


@pytest.mark.parametrize("shape", [[35, 35], [1, 35], [1024], [1, 128, 128]], ids=str)
@pytest.mark.parametrize(
    ("name", "sign"),
    [("DDC", -1), ("CORAL", -1), ("BDA", -1), ("DANN", 1), ("DAAN", 1), ("MinimaxOnly", 1)],
)
def test_backbone_descends_a_discrepancy_and_ascends_an_adversarial_loss(
    monkeypatch, name, sign, shape
):
    batch, model = create_mixed_batch(shape), build_method(monkeypatch, name, shape).double()
    batch = batch._replace(features=batch.features.double())
    before = compute_alignment_loss(model, batch)
    before.backward()
    torch.optim.SGD(model.net.extractor.parameters(), 1e-3).step()
    assert sign * (compute_alignment_loss(model, batch) - before) > 0


@pytest.mark.parametrize(
    ("name", "attribute"), [("DANN", "discriminator"), ("DAAN", "discriminators")]
)
def test_ramp_scales_the_backbone_gradient_but_not_the_discriminator_gradient(
    monkeypatch, name, attribute
):
    batch, model = create_mixed_batch([4, 35]), build_method(monkeypatch, name, [4, 35], progress=0)
    before = compute_alignment_loss(model, batch)
    before.backward()
    assert not model.net.extractor.layers[0].weight.grad.any()
    torch.optim.SGD(getattr(model, attribute).parameters(), 1e-2).step()
    assert compute_alignment_loss(model, batch) < before


def measure_target_error(model):
    """Train where the target's offset carries one class over the source's decision boundary."""

    def create_batch(size):
        labels, is_target = torch.arange(size) % 2, torch.arange(size) >= size // 2
        means = torch.stack([2 * labels - 1 + 2.5 * is_target, 2.0 * is_target], dim=1)
        features = means[..., None] + 0.3 * torch.randn(size, 2, 8)
        return Batch(features, {"health": labels}, is_target, torch.arange(size))

    def hide_target_labels(batch):
        labels = batch.labels["health"].masked_fill(batch.is_target, UNLABELLED)
        return batch._replace(labels={"health": labels})

    batches = [hide_target_labels(create_batch(64)) for _ in range(10)]
    trainer = Trainer(accelerator="cpu", max_epochs=10, barebones=True)
    trainer.fit(model, DataLoader(batches, batch_size=None))
    test = create_batch(2000)
    is_wrong = model.eval()(test.features)["health"].logits.argmax(1) != test.labels["health"]
    return is_wrong[test.is_target].float().mean().item()


@pytest.mark.filterwarnings("ignore:You defined a `validation_step`")
@pytest.mark.filterwarnings("ignore:You are trying to `self.log")
@pytest.mark.parametrize("name", ["MinimaxOnly", "DDC", "BDA", "DANN"])
def test_alignment_loss_lowers_the_target_error(name):
    errors = []
    for is_aligning in (False, True):
        torch.manual_seed(1)
        model = find_method_class(name)({"shape": [2, 8], "tasks": {"health": ["a", "b"]}})
        if not is_aligning:
            model.alignment = lambda batch, output: {}
        errors.append(measure_target_error(model))
    assert errors[1] < errors[0] / 2


@pytest.mark.filterwarnings("ignore:You defined a `validation_step`")
@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "64-true"])
@pytest.mark.parametrize("name", [*ALIGNING_METHODS, "PublishedMMEC", "Multitask"])
def test_method_trains_in_each_precision(monkeypatch, name, precision):
    model = build_method(monkeypatch, name, [1, 16, 16])
    before = next(model.parameters()).detach().clone()
    options = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = Trainer(accelerator="cpu", max_epochs=2, precision=precision, **options)
    trainer.fit(model, DataLoader([create_mixed_batch([1, 16, 16])], batch_size=None))
    after = next(model.parameters())
    assert after.isfinite().all()
    assert not torch.equal(after, before.to(after))
    loaded = faultshift.load(trainer.checkpoint_callback.best_model_path)
    probabilities = loaded.predict_probabilities(torch.randn(3, 16, 16).numpy())["health"]
    assert probabilities.sum(axis=1) == pytest.approx(1)

import numpy as np
import pytest
import torch

from biaswatch.processors.scorers.adapter import Adapter
from biaswatch.processors.scorers.lora import LoraScorer
from training import distil
from training.datasets import written

pytestmark = pytest.mark.models


def test_a_pruned_student_is_exported_as_it_was_trained(tmp_path):
    teacher = Adapter(distil.TEACHER)
    student, views = distil.Student(teacher), [each.view for each in written()][:8]
    tokens = distil.ViewTokenizer(teacher.base_file("tokenizer.json"), teacher.tokens)(views)
    taught, full = student.features(tokens), student.cost
    optimizer = torch.optim.AdamW([it for it in student.parameters() if it.requires_grad], 1e-5)
    distil.loss(student, [tokens], taught, student.head.detach(), torch.tensor(50.0)).backward()
    optimizer.step()
    for units in student.units:
        units.drop_block(optimizer)
    assert student.cost == full - 8 * 32 * 384 * (4 + 2)

    distil.export(student, teacher, path := tmp_path / "student.safetensors")
    trained = distil.logits(student.features(tokens), student.head.detach()).softmax(1).numpy()
    found = LoraScorer("student", "cpu", "float32", path)(views)
    assert np.array([it.positive for it in found]) == pytest.approx(trained[:, 2], abs=0.03)

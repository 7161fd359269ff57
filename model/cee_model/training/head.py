"""Train the projection, the layers and the classifier on the adapted encoder's vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from cee_model.floating import FloatModel
from cee_model.training.examples import Examples, random_batches
from cee_model.training.loop import optimize
from cee_model.training.recipes import HeadRecipe

PRIOR_LOGIT = -4.0


class Head(nn.Module):
    """Everything after the encoder, in floats."""

    def __init__(self, width: int, classes: int, recipe: HeadRecipe) -> None:
        super().__init__()
        self.projection = nn.Linear(width, recipe.length)
        self.network = FloatModel(recipe.length, recipe.dilations, recipe.gate, classes)
        nn.init.constant_(self.network.classifier.bias, PRIOR_LOGIT)

    def forward(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.network(self.projection(vectors))
        return logits


def train_head(examples: Examples, recipe: HeadRecipe, device: str = "cpu") -> Head:
    torch.manual_seed(recipe.seed)
    head = Head(examples.vectors.shape[1], examples.targets.shape[1], recipe)
    fit(head, examples, recipe, device)
    return head


def fit(model: nn.Module, examples: Examples, recipe: HeadRecipe, device: str) -> None:
    """Train any map from vectors to logits on `device`, and leave it on the CPU."""
    vectors, taught = examples.vectors.to(device), recipe.teacher_share
    # One weighted target stands for two losses: the teacher's, and the label's as far as it is trusted.
    weights = taught + (1 - taught) * examples.weights
    teachers_part = (taught / weights).nan_to_num()  # a target with no weight at all may be anything
    targets = torch.lerp(examples.targets.float(), examples.teacher.sigmoid(), teachers_part).to(device)
    weights = weights.to(device)

    def loss_of(batch: Tensor) -> Tensor:
        logits = model(dropout(vectors[batch].float(), recipe.dropout))
        return binary_cross_entropy_with_logits(logits, targets[batch], weights[batch], reduction="sum") / len(batch)

    batches = random_batches(len(vectors), recipe.steps, recipe.batch_size)
    optimize(model.to(device), batches, loss_of, recipe.peak_rate, "head")
    model.cpu()

"""Navigation classifiers: the first paper's networks, the default recipe, and their evaluation.

Each function imports what it needs, so that scoring a model does not load TensorFlow.
"""

from auvdiag_export.runs import Run
from auvdiag_training.request import EvaluateRequest, TrainRequest
from auvdiag_training.results import Results


def train(request: TrainRequest) -> Run:
    from auvdiag_training.navigation.dives import load_dives
    from auvdiag_training.navigation.survey import Task
    from auvdiag_training.navigation.training import check_arch, train_run

    check_arch(request.recipe)
    dataset = request.dataset
    dives = load_dives(dataset, [entry for entry in dataset.entries if not entry.test])
    return train_run(
        dives, Task(request.name, dataset.labels, dataset.costs, dataset.origin()), request.recipe
    )


def evaluate(request: EvaluateRequest) -> Results:
    from auvdiag_training.navigation.evaluation import cross_validate, score_model

    return score_model(request.model, request) if request.model else cross_validate(request)

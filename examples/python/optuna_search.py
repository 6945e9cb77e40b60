"""Lets Optuna suggest eight settings at a time, and trains each eight with one call of `fit`."""

import optuna

import covey
from covey import nn

FOLDER = "/usr/share/datasets/fashion-mnist"


def suggest(question: optuna.Trial) -> covey.Trial:
    units = question.suggest_int("units", 16, 128, step=16)
    rate = question.suggest_float("dropout", 0.0, 0.5)
    learning_rate = question.suggest_float("learning_rate", 1e-4, 1e-2, log=True)

    def model(scope: covey.Scope, x: covey.Value) -> covey.Value:
        x = nn.dense(scope / "hidden", covey.flatten(x), units, activation="relu")
        return nn.dense(scope / "out", nn.dropout(scope / "drop", x, rate), 10)

    return covey.Trial(model, optimizer=nn.Adam(learning_rate), batch_size=64)


train, validation = covey.data.split(f"{FOLDER}/train-images-idx3-ubyte.gz", 0.1)
# The constant liar keeps suggestions that are open at the same time apart.
sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=8, constant_liar=True)
study = optuna.create_study(direction="maximize", sampler=sampler)

for _ in range(3):
    questions = [study.ask() for _ in range(8)]
    results = covey.fit([suggest(each) for each in questions], train, validation=validation)
    for question, result in zip(questions, results, strict=True):
        if result.status == covey.Status.done:
            study.tell(question, result.metrics[results.metric])
        else:
            study.tell(question, state=optuna.trial.TrialState.FAIL)

print(study.best_params)
print("validation accuracy:", study.best_value)

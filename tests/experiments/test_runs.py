import pytest

from flowpolicy import InputError
from flowpolicy.experiments import runs
from flowpolicy.settings import Settings


def test_a_finished_run_is_kept_until_its_settings_data_or_code_change(episodes, tmp_path, monkeypatch):
    trainings, train = [], runs.train
    monkeypatch.setattr(runs, "train", lambda *given, **named: trainings.append(1) or train(*given, **named))

    def run(steps):
        return runs.Run("task", "ours", Settings(steps=steps, width=8, batch_size=4), tmp_path)

    for _ in range(2):
        run(100).train(episodes, [0.25, 0.5])
    assert len(trainings) == 1 and run(100).record["steps"] == [25, 50, 100]

    with pytest.raises(InputError, match="not trained with these settings"):
        run(50).policy()
    run(50).train(episodes)
    assert run(50).record["steps"] == [50]
    run(50).train(episodes.select([0]))
    monkeypatch.setattr(runs, "code_version", lambda _: "later")
    run(50).train(episodes.select([0]))
    assert len(trainings) == 4

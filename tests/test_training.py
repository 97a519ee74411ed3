import pytest
import torch

import flowpolicy as fp


class Stop(Exception):
    pass


def stop_at(last):
    def watch(step, _):
        if step >= last:
            raise Stop

    return watch


def same_weights(first, second):
    others = second.model.state_dict()
    return all(torch.equal(tensor, others[name]) for name, tensor in first.model.state_dict().items())


def test_a_seed_fixes_the_weights_and_leaves_the_global_generator_alone(episodes, tiny):
    before = torch.get_rng_state()
    assert same_weights(tiny(episodes, seed=1), tiny(episodes, seed=1))
    assert not same_weights(tiny(episodes, seed=1), tiny(episodes, seed=2))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("method", "stops"), [(None, [75]), ("rf2", [100, 145, 170]), ("rf_policy", [50, 195])])
def test_a_resumed_run_gives_the_weights_of_an_unbroken_one(episodes, tiny, tmp_path, method, stops, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    settings, steps = {"steps": 200, "device": device}, []
    resumable = settings | {"checkpoint": tmp_path / "checkpoint", "checkpoint_seconds": 0}
    for last in stops:
        with pytest.raises(Stop):
            tiny(episodes, method, watch=stop_at(last), **resumable)
    resumed = tiny(episodes, method, watch=lambda step, _: steps.append(step), **resumable)
    assert steps[0] == stops[-1]
    assert same_weights(resumed, tiny(episodes, method, **settings))


def test_looking_at_a_run_does_not_change_it(episodes, tiny):
    watched = tiny(episodes, "rf_policy", steps=60, watch=lambda _, policy: policy())
    assert same_weights(watched, tiny(episodes, "rf_policy", steps=60))


def test_another_runs_checkpoint_is_refused(episodes, tiny, tmp_path):
    resumable = {"checkpoint": tmp_path / "checkpoint", "checkpoint_seconds": 0}
    tiny(episodes, **resumable)
    for data, seed in [(episodes, 1), (episodes.select([0]), 0)]:
        with pytest.raises(fp.InputError, match="other settings or data"):
            tiny(data, seed=seed, **resumable)


def test_a_loss_that_is_not_finite_stops_the_run(episodes, tiny):
    with pytest.raises(fp.TrainingError, match=r"not finite at step \d+.*learning_rate"):
        tiny(episodes, learning_rate=1e30, steps=1000)


def test_the_progress_bar_shows_when_asked(episodes, tiny, capsys):
    tiny(episodes)
    assert not capsys.readouterr().err
    tiny(episodes, progress=True)
    assert "10/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"stesp": 5}, "Unknown setting 'stesp'. Did you mean 'steps'"),
        ({"steps": "many"}, "'many' for 'steps'"),
        ({"steps": True}, "True for 'steps'"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"horizon": 4, "execute": 8}, r"execute \(8\) cannot be more than horizon"),
        ({"method": "rfpolicy"}, "Did you mean 'rf_policy'"),
        ({"method": "ddim", "solver_steps": 2.5}, "whole number"),
        ({"joint": True}, "joint is a setting of rf_policy"),
        ({"task": "pusht"}, r"the task pusht has \(5,\)"),
        ({"device": "tpu"}, "Unknown device"),
    ],
)
def test_bad_settings_are_named(episodes, keywords, message):
    with pytest.raises(fp.InputError, match=message):
        fp.train(episodes, **keywords)


def test_defaults_fit_the_keywords_that_are_given(episodes, tiny):
    assert tiny(episodes, horizon=4).settings.execute == 4
    assert tiny(episodes, execute=20).settings.horizon == 20

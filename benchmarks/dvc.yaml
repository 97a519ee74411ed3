# The long pipeline. Each stage also copies its outputs to results/benchmarks/, where the default pipeline reads them.
vars:
  - ../params.yaml

stages:
  pusht_train:
    desc: Train and score on Push-T, from people's demonstrations
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/pusht_train --scale ${scale}
    params: [pusht]
    deps:
      - notebooks/rf_policy/pusht_train.ipynb
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/pusht
      - src/flowpolicy/experiments/provenance.py
      - src/flowpolicy/experiments/pusht.py
      - src/flowpolicy/experiments/results.py
    outs:
      - benchmarks/out/pusht.csv
      - benchmarks/out/pusht.json

  pusht_image_train:
    desc: Train and score on Push-T, from the recordings' frames
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/pusht_image_train --scale ${scale}
    params: [pusht_image]
    deps:
      - notebooks/rf_policy/pusht_image_train.ipynb
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/cameras.py
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/pusht
      - src/flowpolicy/experiments/provenance.py
      - src/flowpolicy/experiments/pusht.py
      - src/flowpolicy/experiments/results.py
    outs:
      - benchmarks/out/pusht_image.csv
      - benchmarks/out/pusht_image.json

  suites_train:
    desc: Train and score on OGBench, and at the paper's scale on D4RL and Minari
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gfp/suites_train --scale ${scale}
    params: [suites]
    deps:
      - notebooks/gfp/suites_train.ipynb
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation/method.py
      - src/flowpolicy/imitation/mixture_flow.py
      - src/flowpolicy/networks
      - src/flowpolicy/offline_rl
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/experiments/reward_study.py
      - src/flowpolicy/tasks/gym.py
      - src/flowpolicy/tasks/ogbench
      - src/flowpolicy/experiments/downloads.py
      - src/flowpolicy/experiments/suite_data.py
      - src/flowpolicy/experiments/suites.py
      - src/flowpolicy/experiments/suites.csv
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/suites.csv
      - benchmarks/out/suites.json

  rl_tune:
    desc: Choose the published methods' settings
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gfp/tune --scale ${scale}
    params: [rl_tuning]
    deps:
      - notebooks/gfp/tune.ipynb
      - demos/rl_mazes
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation/method.py
      - src/flowpolicy/imitation/mixture_flow.py
      - src/flowpolicy/networks
      - src/flowpolicy/offline_rl
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/imitation/bc.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/maze
      - src/flowpolicy/experiments/reward_study.py
      - src/flowpolicy/experiments/rl_mazes.py
      - src/flowpolicy/tasks/gym.py
      - src/flowpolicy/tasks/ogbench
      - src/flowpolicy/experiments/downloads.py
      - src/flowpolicy/experiments/suite_data.py
      - src/flowpolicy/experiments/suites.py
      - src/flowpolicy/experiments/suites.csv
      - src/flowpolicy/experiments/rl_tuning.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/rl_tuning.csv
      - benchmarks/out/rl_tuning.json

  rl_changes:
    desc: The variants between GFP and ours, and GFP at each temperature
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gfp/changes --scale ${scale}
    params: [rl_changes]
    deps:
      - notebooks/gfp/changes.ipynb
      - demos/rl_mazes
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation/method.py
      - src/flowpolicy/imitation/mixture_flow.py
      - src/flowpolicy/networks
      - src/flowpolicy/offline_rl
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/imitation/bc.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/maze
      - src/flowpolicy/experiments/reward_study.py
      - src/flowpolicy/experiments/rl_mazes.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/rl_changes.csv
      - benchmarks/out/rl_changes.json

  peers:
    desc: Our IQL, ReBRAC and TD3+BC beside d3rlpy's
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gfp/peers --scale ${scale}
    params: [peers, rl_mazes]
    deps:
      - notebooks/gfp/peers.ipynb
      - demos/rl_mazes
      - benchmarks/d3rlpy_train.py
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation/method.py
      - src/flowpolicy/imitation/mixture_flow.py
      - src/flowpolicy/networks
      - src/flowpolicy/offline_rl
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/maze
      - src/flowpolicy/experiments/reward_study.py
      - src/flowpolicy/experiments/rl_mazes.py
      - src/flowpolicy/experiments/peers.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/peers.csv
      - benchmarks/out/peers.json

  arm_seeds:
    desc: More training seeds on the arm, and ours without features
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/arm_seeds --scale ${scale}
    params: [arm_seeds]
    deps:
      - notebooks/rf_policy/arm_seeds.ipynb
      - demos/arms
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/metrics.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/arms
      - src/flowpolicy/tasks/task.py
      - src/flowpolicy/experiments/arm_demos.py
      - src/flowpolicy/experiments/arms.py
      - src/flowpolicy/experiments/variance.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/arm_seeds.csv
      - benchmarks/out/arm_seeds.json

  arm_speed:
    desc: The fast simulator beside stock robosuite
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/arm_speed --scale ${scale}
    params: [arm_speed, arms]
    deps:
      - notebooks/rf_policy/arm_speed.ipynb
      - runs/arms
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/arms
      - src/flowpolicy/experiments/arm_speed.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/arm_speed.csv
      - benchmarks/out/arm_speed.json

  robomimic_train:
    desc: Train and score on RoboMimic's official files, from people's demonstrations
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/robomimic_train --scale ${scale}
    params: [robomimic]
    deps:
      - notebooks/rf_policy/robomimic_train.ipynb
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/metrics.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/arms
      - src/flowpolicy/tasks/task.py
      - src/flowpolicy/experiments/arm_demos.py
      - src/flowpolicy/experiments/arms.py
      - src/flowpolicy/experiments/variance.py
      - src/flowpolicy/experiments/downloads.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/robomimic.csv
      - benchmarks/out/robomimic.json

  gloves_tune:
    desc: Choose the published correctors' settings
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gloves/tune --scale ${scale}
    params: [gloves_tuning, faults]
    deps:
      - notebooks/gloves/tune.ipynb
      - demos/gloves
      - src/flowpolicy/correction
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/corrector.py
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/tasks/goals
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/gloves.py
      - src/flowpolicy/experiments/gloves_trials.py
      - src/flowpolicy/tasks/arms/controller.py
      - src/flowpolicy/tasks/arms/features.py
      - src/flowpolicy/tasks/arms/physics.py
      - src/flowpolicy/tasks/arms/scenes.py
      - src/flowpolicy/tasks/arms/suite.py
      - src/flowpolicy/experiments/gloves_tuning.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/gloves_tuning.csv
      - benchmarks/out/gloves_tuning.json

  gloves_value:
    desc: Correct on Slalom, from mixed data
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gloves/value --scale ${scale}
    params: [gloves_value, faults, editors]
    deps:
      - notebooks/gloves/value.ipynb
      - demos/gloves
      - src/flowpolicy/correction
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/corrector.py
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/tasks/goals
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/gloves.py
      - src/flowpolicy/experiments/gloves_trials.py
      - src/flowpolicy/offline_rl
      - src/flowpolicy/experiments/gloves_value.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/gloves_value.csv
      - benchmarks/out/gloves_value.json

  gloves_human:
    desc: Correct on Slalom, from people's demonstrations
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gloves/human --scale ${scale}
    params: [gloves_human, faults, editors]
    deps:
      - notebooks/gloves/human.ipynb
      - src/flowpolicy/correction
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/corrector.py
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/tasks/goals
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/gloves.py
      - src/flowpolicy/experiments/gloves_trials.py
      - src/flowpolicy/experiments/gloves_human.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/gloves_human.csv
      - benchmarks/out/gloves_human.json

  own_data:
    desc: The defaults on a real LeRobot data set, and the speed of loading, deciding and serving
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage own_data/measure --scale ${scale}
    params: [own_data]
    deps:
      - notebooks/own_data/measure.ipynb
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/assessment.py
      - src/flowpolicy/exporting.py
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/serving
      - src/flowpolicy/experiments/loading_speed.py
      - src/flowpolicy/experiments/own_data.py
      - src/flowpolicy/experiments/serving_speed.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/own_data.csv
      - benchmarks/out/own_data.json

  libero_train:
    desc: Train and score on six tasks of LIBERO
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/libero_train --scale ${scale}
    params: [libero]
    deps:
      - notebooks/rf_policy/libero_train.ipynb
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/metrics.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/arms
      - src/flowpolicy/tasks/libero
      - src/flowpolicy/experiments/libero.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/libero.csv
      - benchmarks/out/libero.json

  cifar_train:
    desc: Train a flow on CIFAR-10, and score every solver
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage rf_policy/cifar_train --scale ${scale}
    params: [cifar10]
    deps:
      - notebooks/rf_policy/cifar_train.ipynb
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/metrics.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/images.py
      - src/flowpolicy/experiments/image_data.py
      - src/flowpolicy/experiments/pretrained.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/cifar10.csv
      - benchmarks/out/cifar10.json

  vla_train:
    desc: Serve a frozen vision-language agent behind each corrector
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage gloves/vla_train --scale ${scale}
    params: [vla, editors]
    deps:
      - notebooks/gloves/vla_train.ipynb
      - demos/gloves
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/fit.py
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
      - src/flowpolicy/capture.py
      - src/flowpolicy/storage.py
      - src/flowpolicy/experiments/runs.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/cameras.py
      - src/flowpolicy/correction
      - src/flowpolicy/corrector.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/serving
      - src/flowpolicy/tasks/camera.py
      - src/flowpolicy/tasks/goals
      - src/flowpolicy/experiments/gloves.py
      - src/flowpolicy/experiments/pretrained.py
      - src/flowpolicy/experiments/vla.py
      - src/flowpolicy/experiments/vla_agent.py
      - src/flowpolicy/experiments/provenance.py
    outs:
      - benchmarks/out/vla.csv
      - benchmarks/out/vla.json

  gpu_speed:
    desc: CUDA graphs and stacked runs beside eager ones
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage speed/gpu --scale ${scale}
    params: [gpu_speed]
    deps:
      - notebooks/speed/gpu.ipynb
      - demos/mazes
      - demos/rl_mazes
      - src/flowpolicy/capture.py
      - src/flowpolicy/fit.py
      - src/flowpolicy/stacking.py
      - src/flowpolicy/training.py
      - src/flowpolicy/experiments/speed/gpu.py
    outs:
      - benchmarks/out/gpu_speed.csv
      - benchmarks/out/gpu_speed.json

  speed:
    desc: Every feature's speed beside its peers
    wdir: ..
    cmd: python -m flowpolicy.experiments.stage speed/measure --scale ${scale}
    params: [speed, pusht, peers]
    deps:
      - notebooks/speed/measure.ipynb
      - demos/rl_mazes
      - benchmarks/d3rlpy_train.py
      - benchmarks/lerobot_batches.py
      - benchmarks/lerobot_decide.py
      - benchmarks/ours_batches.py
      - benchmarks/ours_unet_decide.py
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/offline_rl
      - src/flowpolicy/model.py
      - src/flowpolicy/policy.py
      - src/flowpolicy/training.py
      - src/flowpolicy/experiments/speed
    outs:
      - benchmarks/out/speed.csv
      - benchmarks/out/speed.json

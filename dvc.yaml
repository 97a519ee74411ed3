# Every stage runs one notebook. DVC deletes an output before its stage reruns, unless it persists: runs do, so that
# they resume, and committed files do, so that the smoke scale leaves them alone.
stages:
  toy_train:
    desc: Train and score on the toy problems
    cmd: python -m flowpolicy.experiments.stage rf_policy/toy_train --scale ${scale}
    params: [toy]
    deps:
      - notebooks/rf_policy/toy_train.ipynb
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
      - src/flowpolicy/experiments/toy.py
    outs:
      - runs/toy: {persist: true}
      - results/toy.csv: &committed {cache: false, persist: true}

  toy:
    desc: RF-POLICY's Figure 1 and its theorems
    cmd: python -m flowpolicy.experiments.stage rf_policy/toy --scale ${scale} --keep
    deps:
      - notebooks/rf_policy/toy.ipynb
      - runs/toy
      - results/toy.csv
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/experiments/theorem2.py
      - src/flowpolicy/experiments/toy.py
      - src/flowpolicy/plots/theme.py
      - src/flowpolicy/plots/toy.py
    outs:
      - figures/rf_policy/fig1_toy.png: *committed
      - figures/rf_policy/fig1_toy.pdf: *committed
      - figures/rf_policy/modes.png: *committed
      - figures/rf_policy/modes.pdf: *committed
      - notebooks/executed/rf_policy/toy.ipynb: *committed

  start_here:
    desc: A tour of the library
    cmd: python -m flowpolicy.experiments.stage start_here --scale ${scale} --keep
    params: [start_here]
    deps:
      - notebooks/start_here.ipynb
      - src/flowpolicy/correction
      - src/flowpolicy/offline_rl
      - src/flowpolicy/corrector.py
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
    outs:
      - notebooks/executed/start_here.ipynb: *committed

  tutorial:
    desc: From a LeRobot data set to an exported policy
    cmd: python -m flowpolicy.experiments.stage own_data/lerobot_to_onnx --scale ${scale} --keep
    params: [tutorial]
    deps:
      - notebooks/own_data/lerobot_to_onnx.ipynb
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
      - src/flowpolicy/cameras.py
      - src/flowpolicy/plots/own_data.py
    outs:
      - notebooks/executed/own_data/lerobot_to_onnx.ipynb: *committed

  maze_demos:
    desc: Scripted demonstrations in the six mazes
    cmd: python -m flowpolicy.experiments.stage rf_policy/maze_demos --scale ${scale}
    params: [maze_demos]
    deps:
      - notebooks/rf_policy/maze_demos.ipynb
      - src/flowpolicy/data/episodes.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/maze
      - src/flowpolicy/experiments/maze_demos.py
    outs:
      - demos/mazes

  maze_train:
    desc: Train every method on every maze
    cmd: python -m flowpolicy.experiments.stage rf_policy/maze_train --scale ${scale}
    params: [maze_runs]
    deps:
      - notebooks/rf_policy/maze_train.ipynb
      - demos/mazes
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
      - src/flowpolicy/tasks/maze
      - src/flowpolicy/experiments/maze_runs.py
    outs:
      - runs/maze_runs: {persist: true}

  maze_evaluate:
    desc: Score every sampler
    cmd: python -m flowpolicy.experiments.stage rf_policy/maze_evaluate --scale ${scale}
    params: [maze_demos, maze_runs, maze_scores]
    deps:
      - notebooks/rf_policy/maze_evaluate.ipynb
      - demos/mazes
      - runs/maze_runs
      - src/flowpolicy/metrics.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/experiments/maze_demos.py
      - src/flowpolicy/experiments/maze_scores.py
      - src/flowpolicy/experiments/variance.py
      - src/flowpolicy/experiments/study.py
      - src/flowpolicy/experiments/results.py
    outs:
      - results/mazes.csv: *committed
      - results/maze_curves.csv: *committed
      - results/maze_costs.csv: *committed

  mazes:
    desc: RF-POLICY's Figures 2 to 4 and its Tables 1, 4, 5 and 7
    cmd: python -m flowpolicy.experiments.stage rf_policy/mazes --scale ${scale} --keep
    params: [maze_runs, maze_scores]
    deps:
      - notebooks/rf_policy/mazes.ipynb
      - demos/mazes
      - runs/maze_runs
      - results/mazes.csv
      - results/maze_curves.csv
      - results/maze_costs.csv
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/experiments/maze_scores.py
      - src/flowpolicy/experiments/variance.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/plots/mazes.py
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/rf_policy/fig2_variance.png: *committed
      - figures/rf_policy/fig2_variance.pdf: *committed
      - figures/rf_policy/fig3_radar.png: *committed
      - figures/rf_policy/fig3_radar.pdf: *committed
      - figures/rf_policy/fig4_trajectories.png: *committed
      - figures/rf_policy/fig4_trajectories.pdf: *committed
      - figures/rf_policy/learning_curves.png: *committed
      - figures/rf_policy/learning_curves.pdf: *committed
      - figures/rf_policy/quality_against_nfe.png: *committed
      - figures/rf_policy/quality_against_nfe.pdf: *committed
      - notebooks/executed/rf_policy/mazes.ipynb: *committed

  pusht:
    desc: The figure and tables of the long pipeline's Push-T results
    cmd: python -m flowpolicy.experiments.stage rf_policy/pusht --scale ${scale} --keep
    deps:
      - notebooks/rf_policy/pusht.ipynb
      - results/benchmarks/pusht.csv
      - results/benchmarks/pusht_image.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/rf_policy/pusht.png: *committed
      - figures/rf_policy/pusht.pdf: *committed
      - notebooks/executed/rf_policy/pusht.ipynb: *committed

  arm_demos:
    desc: Scripted demonstrations on the robosuite arm
    cmd: python -m flowpolicy.experiments.stage rf_policy/arm_demos --scale ${scale}
    params: [arm_demos]
    deps:
      - notebooks/rf_policy/arm_demos.ipynb
      - src/flowpolicy/data/episodes.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/arms/bowl.py
      - src/flowpolicy/tasks/arms/controller.py
      - src/flowpolicy/tasks/arms/demonstrator.py
      - src/flowpolicy/tasks/arms/motions.py
      - src/flowpolicy/tasks/arms/physics.py
      - src/flowpolicy/tasks/arms/scenes.py
      - src/flowpolicy/tasks/arms/suite.py
      - src/flowpolicy/tasks/arms/__init__.py
      - src/flowpolicy/experiments/arm_demos.py
    outs:
      - demos/arms

  arm_train:
    desc: Train and score every method on the arm
    cmd: python -m flowpolicy.experiments.stage rf_policy/arm_train --scale ${scale}
    params: [arms]
    deps:
      - notebooks/rf_policy/arm_train.ipynb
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
    outs:
      - runs/arms: {persist: true}
      - results/arms.csv: *committed

  arms:
    desc: RF-POLICY's Figures 7 and 8 and its Tables 3 and 8
    cmd: python -m flowpolicy.experiments.stage rf_policy/arms --scale ${scale} --keep
    params: [arms]
    deps:
      - notebooks/rf_policy/arms.ipynb
      - demos/arms
      - runs/arms
      - results/arms.csv
      - results/benchmarks/arm_seeds.csv
      - results/benchmarks/arm_speed.csv
      - results/benchmarks/robomimic.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/arm_speed.py
      - src/flowpolicy/experiments/arms.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/experiments/variance.py
      - src/flowpolicy/tasks/camera.py
      - src/flowpolicy/plots/arms.py
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/rf_policy/fig7_strategies.png: *committed
      - figures/rf_policy/fig7_strategies.pdf: *committed
      - figures/rf_policy/fig8_variance.png: *committed
      - figures/rf_policy/fig8_variance.pdf: *committed
      - figures/rf_policy/two_sided_paths.png: *committed
      - figures/rf_policy/two_sided_paths.pdf: *committed
      - figures/rf_policy/arms.png: *committed
      - figures/rf_policy/arms.pdf: *committed
      - notebooks/executed/rf_policy/arms.ipynb: *committed

  libero:
    desc: RF-POLICY's Figure 5 and its Table 2
    cmd: python -m flowpolicy.experiments.stage rf_policy/libero --scale ${scale} --keep
    deps:
      - notebooks/rf_policy/libero.ipynb
      - results/benchmarks/libero.csv
      - results/benchmarks/libero_paths.csv
      - results/benchmarks/libero_scene.png
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/plots/arms.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/rf_policy/fig5_libero.png: *committed
      - figures/rf_policy/fig5_libero.pdf: *committed
      - figures/rf_policy/libero.png: *committed
      - figures/rf_policy/libero.pdf: *committed
      - notebooks/executed/rf_policy/libero.ipynb: *committed

  digits_train:
    desc: Train a flow on handwritten digits, and score every solver
    cmd: python -m flowpolicy.experiments.stage rf_policy/digits_train --scale ${scale}
    params: [digits]
    deps:
      - notebooks/rf_policy/digits_train.ipynb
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
    outs:
      - runs/digits: {persist: true}
      - results/digits.csv: *committed
      - results/digits.png: *committed

  images:
    desc: RF-POLICY's Figure 6
    cmd: python -m flowpolicy.experiments.stage rf_policy/images --scale ${scale} --keep
    deps:
      - notebooks/rf_policy/images.ipynb
      - results/digits.csv
      - results/digits.png
      - results/benchmarks/cifar10.csv
      - results/benchmarks/cifar10.png
      - src/flowpolicy/plots/images.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/rf_policy/fig6_digits.png: *committed
      - figures/rf_policy/fig6_digits.pdf: *committed
      - figures/rf_policy/fig6_cifar10.png: *committed
      - figures/rf_policy/fig6_cifar10.pdf: *committed
      - figures/rf_policy/digits.png: *committed
      - figures/rf_policy/digits.pdf: *committed
      - figures/rf_policy/cifar10.png: *committed
      - figures/rf_policy/cifar10.pdf: *committed
      - notebooks/executed/rf_policy/images.ipynb: *committed

  guidance_train:
    desc: Train on the one-step problem
    cmd: python -m flowpolicy.experiments.stage gfp/guidance_train --scale ${scale}
    params: [guidance]
    deps:
      - notebooks/gfp/guidance_train.ipynb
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
      - src/flowpolicy/experiments/guidance.py
    outs:
      - runs/guidance: {persist: true}
      - results/guidance.csv: *committed

  guidance:
    desc: GFP's analysis of the guidance
    cmd: python -m flowpolicy.experiments.stage gfp/guidance --scale ${scale} --keep
    params: [guidance]
    deps:
      - notebooks/gfp/guidance.ipynb
      - runs/guidance
      - results/guidance.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/gfp_claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/guidance.py
      - src/flowpolicy/plots/offline_rl.py
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/gfp/guidance.png: *committed
      - figures/gfp/guidance.pdf: *committed
      - notebooks/executed/gfp/guidance.ipynb: *committed

  rl_demos:
    desc: Scripted data of mixed quality in the rewarded mazes
    cmd: python -m flowpolicy.experiments.stage gfp/maze_demos --scale ${scale}
    params: [rl_demos]
    deps:
      - notebooks/gfp/maze_demos.ipynb
      - src/flowpolicy/data/episodes.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/maze
      - src/flowpolicy/experiments/rl_demos.py
    outs:
      - demos/rl_mazes

  rl_train:
    desc: Train and score every method that learns from rewards
    cmd: python -m flowpolicy.experiments.stage gfp/maze_train --scale ${scale}
    params: [rl_mazes]
    deps:
      - notebooks/gfp/maze_train.ipynb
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
    outs:
      - runs/rl_mazes: {persist: true}
      - results/offline_rl.csv: *committed
      - results/offline_rl_curves.csv: *committed

  gfp:
    desc: GFP's score table, profiles and probabilities of improvement, on the mazes
    cmd: python -m flowpolicy.experiments.stage gfp/mazes --scale ${scale} --keep
    params: [rl_demos, rl_mazes]
    deps:
      - notebooks/gfp/mazes.ipynb
      - demos/rl_mazes
      - runs/rl_mazes
      - results/offline_rl.csv
      - results/offline_rl_curves.csv
      - results/benchmarks/rl_changes.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/gfp_claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/plots/mazes.py
      - src/flowpolicy/plots/offline_rl.py
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/gfp/maze_data.png: *committed
      - figures/gfp/maze_data.pdf: *committed
      - figures/gfp/profiles.png: *committed
      - figures/gfp/profiles.pdf: *committed
      - figures/gfp/maze_curves.png: *committed
      - figures/gfp/maze_curves.pdf: *committed
      - figures/gfp/temperature.png: *committed
      - figures/gfp/temperature.pdf: *committed
      - notebooks/executed/gfp/mazes.ipynb: *committed

  suites:
    desc: The figure and tables of the long pipeline's OGBench, D4RL, Minari and d3rlpy results
    cmd: python -m flowpolicy.experiments.stage gfp/suites --scale ${scale} --keep
    deps:
      - notebooks/gfp/suites.ipynb
      - results/benchmarks/suites.csv
      - results/benchmarks/peers.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/gfp_claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/experiments/suites.csv
      - src/flowpolicy/plots/offline_rl.py
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/gfp/ogbench_curves.png: *committed
      - figures/gfp/ogbench_curves.pdf: *committed
      - notebooks/executed/gfp/suites.ipynb: *committed

  gloves_demos:
    desc: Scripted demonstrations of GLOVES's four tasks
    cmd: python -m flowpolicy.experiments.stage gloves/demos --scale ${scale}
    params: [gloves_demos]
    deps:
      - notebooks/gloves/demos.ipynb
      - src/flowpolicy/data/episodes.py
      - src/flowpolicy/rollout.py
      - src/flowpolicy/tasks/arms/controller.py
      - src/flowpolicy/tasks/arms/physics.py
      - src/flowpolicy/tasks/arms/scenes.py
      - src/flowpolicy/tasks/arms/suite.py
      - src/flowpolicy/tasks/goals
      - src/flowpolicy/experiments/gloves_demos.py
    outs:
      - demos/gloves

  gloves_train:
    desc: Put each corrector behind each faulty agent
    cmd: python -m flowpolicy.experiments.stage gloves/train --scale ${scale}
    params: [gloves, faults, editors]
    deps:
      - notebooks/gloves/train.ipynb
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
      - src/flowpolicy/experiments/gloves_gate.py
    outs:
      - runs/gloves: {persist: true}
      - results/gloves.csv: *committed
      - results/gloves_endings.csv: *committed
      - results/gloves_gate.csv: *committed
      - results/gloves_costs.csv: *committed

  gloves_toy_train:
    desc: Train for the 2-D example
    cmd: python -m flowpolicy.experiments.stage gloves/toy_train --scale ${scale}
    params: [gloves_toy]
    deps:
      - notebooks/gloves/toy_train.ipynb
      - src/flowpolicy/correction
      - src/flowpolicy/data
      - src/flowpolicy/flow
      - src/flowpolicy/imitation
      - src/flowpolicy/networks
      - src/flowpolicy/corrector.py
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
      - src/flowpolicy/experiments/gloves.py
      - src/flowpolicy/experiments/gloves_toy.py
    outs:
      - runs/gloves_toy: {persist: true}

  gloves:
    desc: GLOVES's table, its editors at work, and the gate
    cmd: python -m flowpolicy.experiments.stage gloves/table --scale ${scale} --keep
    params: [gloves, gloves_toy, faults, editors]
    deps:
      - notebooks/gloves/table.ipynb
      - runs/gloves
      - runs/gloves_toy
      - results/gloves.csv
      - results/gloves_endings.csv
      - results/gloves_gate.csv
      - results/gloves_costs.csv
      - results/benchmarks/gloves_value.csv
      - results/benchmarks/gloves_human.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/gloves_claims.py
      - src/flowpolicy/experiments/gloves_endings.py
      - src/flowpolicy/experiments/gloves_poster.csv
      - src/flowpolicy/experiments/gloves_gate.py
      - src/flowpolicy/experiments/gloves_toy.py
      - src/flowpolicy/experiments/gloves_value.py
      - src/flowpolicy/tasks/camera.py
      - src/flowpolicy/plots/gloves.py
      - src/flowpolicy/plots/scores.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/gloves/editors.png: *committed
      - figures/gloves/editors.pdf: *committed
      - figures/gloves/tasks.png: *committed
      - figures/gloves/tasks.pdf: *committed
      - figures/gloves/slalom_paths.png: *committed
      - figures/gloves/slalom_paths.pdf: *committed
      - figures/gloves/success.png: *committed
      - figures/gloves/success.pdf: *committed
      - figures/gloves/gate.png: *committed
      - figures/gloves/gate.pdf: *committed
      - notebooks/executed/gloves/table.ipynb: *committed

  films:
    desc: Rollouts in motion, one film for each paper
    cmd: python -m flowpolicy.experiments.stage films --scale ${scale} --keep
    params: [maze_runs, maze_scores, rl_mazes, gloves, faults, editors]
    deps:
      - notebooks/films.ipynb
      - runs/maze_runs
      - runs/rl_mazes
      - runs/gloves
      - src/flowpolicy/plots/films.py
      - src/flowpolicy/plots/gloves.py
      - src/flowpolicy/plots/mazes.py
      - src/flowpolicy/plots/theme.py
    outs:
      - figures/films/imitate.gif: *committed
      - figures/films/improve.gif: *committed
      - figures/films/correct.gif: *committed
      - notebooks/executed/films.ipynb: *committed

  vla:
    desc: The tables of the long pipeline's vision-language agent
    cmd: python -m flowpolicy.experiments.stage gloves/vla --scale ${scale} --keep
    deps:
      - notebooks/gloves/vla.ipynb
      - results/benchmarks/vla_endings.csv
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/gloves_claims.py
      - src/flowpolicy/experiments/gloves_endings.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/tasks/goals/instructed.py
    outs:
      - notebooks/executed/gloves/vla.ipynb: *committed

  claims:
    desc: A verdict on every claim
    cmd: python -m flowpolicy.experiments.stage claims --scale ${scale} --keep
    params: [rl_demos]
    deps:
      - notebooks/claims.ipynb
      - results/toy.csv
      - results/mazes.csv
      - results/benchmarks/pusht.csv
      - results/arms.csv
      - results/benchmarks/arm_seeds.csv
      - results/benchmarks/robomimic.csv
      - results/guidance.csv
      - results/offline_rl.csv
      - results/benchmarks/suites.csv
      - results/gloves_endings.csv
      - results/gloves_gate.csv
      - results/digits.csv
      - results/benchmarks/cifar10.csv
      - results/benchmarks/libero.csv
      - results/benchmarks/vla_endings.csv
      - results/benchmarks/pusht_image.csv
      - results/benchmarks/own_data.csv
      - data
      - src/flowpolicy/experiments/headlines.py
      - src/flowpolicy/experiments/gloves_claims.py
      - src/flowpolicy/experiments/gloves_endings.py
      - src/flowpolicy/experiments/gloves_poster.csv
      - src/flowpolicy/experiments/aggregates.py
      - src/flowpolicy/experiments/gfp_claims.py
      - src/flowpolicy/experiments/suites.csv
      - src/flowpolicy/experiments/claims.py
      - src/flowpolicy/experiments/results.py
      - src/flowpolicy/experiments/rf_policy_claims.py
      - src/flowpolicy/experiments/published.csv
      - src/flowpolicy/experiments/theorem2.py
    outs:
      - results/claims.csv: *committed
      - notebooks/executed/claims.ipynb: *committed
    metrics:
      - results/metrics.json: *committed

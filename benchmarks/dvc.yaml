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
      - src/flowpolicy/policy.py
      - src/flowpolicy/settings.py
      - src/flowpolicy/shapes.py
      - src/flowpolicy/training.py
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

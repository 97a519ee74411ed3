# smoke: minutes; for tests; writes under smoke/ and supports no claim.
# laptop: the committed results.
# paper: the paper's U-Net; for a GPU.
scale: laptop

# `settings` takes any keyword of flowpolicy.train, for all methods alike. Mazes and Push-T start from their tasks' own.

start_here:
  smoke: {steps: 25}
  laptop: {steps: 1500}
  paper: {steps: 1500}

toy:
  all_scales: {seeds: 3, samples: 4000}
  smoke: {seeds: 1, samples: 200, settings: {steps: 25, width: 16}}
  laptop: {settings: {steps: 1200, width: 64, learning_rate: 0.005}}
  paper: {settings: {steps: 10000}}

maze_demos:
  all_scales: {count: 100, jitters: [0.1, 0.2]}

maze_runs:
  all_scales:
    tasks: [maze1, maze2, maze3, maze4, maze5, maze6]
    seeds: 3
  smoke: {tasks: [maze1, maze5], seeds: 1, settings: {steps: 50, width: 16}}
  paper: {settings: {network: unet, width: 256, steps: 50000, learning_rate: 0.0001}}

maze_scores:
  all_scales: {first_seed: 100000, episodes: 100, curve_episodes: 20}
  smoke: {episodes: 3, curve_episodes: 1}

pusht:
  all_scales: {seeds: 3, demonstrations: 90, first_seed: 100000, episodes: 200}
  smoke: {seeds: 1, demonstrations: 5, episodes: 2, settings: {steps: 25, width: 16}}
  laptop:
    tuned: {bc: &lighter {weight_decay: 0.05}, ddim: *lighter, ddim_fair: *lighter, rf1: *lighter, rf_policy: *lighter}
  paper: {settings: {network: unet, width: 256, depth: 2, weight_decay: 0.000001, steps: 200000, learning_rate: 0.0001}}

# smoke: minutes; for tests; writes under smoke/ and supports no claim.
# laptop: the committed results.
# paper: the papers' networks and tasks; for a GPU.
scale: laptop

# `settings` takes any keyword of flowpolicy.train, for all methods alike. Mazes and Push-T start from their tasks' own.

start_here:
  smoke: {steps: 25}
  laptop: {steps: 1500}
  paper: {steps: 1500}

tutorial:
  smoke: {steps: 25}
  laptop: {steps: 1500}
  paper: {steps: 1500}

own_data:
  all_scales: {seeds: 3, settings: {}, decisions: 3000, loaded_episodes: 100}
  smoke: {seeds: 1, settings: {steps: 25, width: 16}, decisions: 5, loaded_episodes: 1}

# Its policies are those of `pusht`, and its race from rewards is on the maze and the sizes of `peers`.
speed:
  smoke:
    lerobot: null
    deciders: [ours, bc]
    features: [read]
    seeds: 1
    sizes: [1]
    episodes: 1
    few_episodes: 1
    decisions: 2
    batches: 1
    steps: 2
    imitation: {target: 1, first_steps: {ours: 2, ddim_fair: 2}, most_steps: 2}
    offline_rl: {target: 1, first_steps: {ours: 2}, most_steps: 2}
  laptop: &measured
    lerobot: 0.7.1
    deciders: [ours, bc, ddim_fair]
    features: [read, train, evaluate, export, stage]
    seeds: 3
    sizes: [1, 10]
    episodes: 100
    few_episodes: 20
    decisions: 1000
    batches: 20
    steps: 300
    imitation: {target: 0.95, first_steps: {ddim_fair: 1000, ours: 1000}, most_steps: 16000}
    offline_rl:
      target: 0.95
      first_steps: {d3rlpy_iql: 500, d3rlpy_td3_bc: 500, ours: 250, ours_float32: 250, iql: 500}
      most_steps: 4000
  paper: *measured

gpu_speed:
  all_scales: {methods: {ours: maze2, gfp: maze2_rl}, seeds: 3, runs: 64, first_seed: 100000, episodes: 100}
  smoke: {seeds: 1, runs: 2, episodes: 1, settings: {steps: 25, width: 16}}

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

pusht_image:
  all_scales: {methods: [ours], plain_methods: [ours], seeds: 1, demonstrations: 90, first_seed: 100000, episodes: 200}
  smoke: {plain_methods: [], demonstrations: 1, episodes: 2, settings: {steps: 5, width: 16}}
  paper: {seeds: 3, methods: [ours, bc, ddim_fair, rf1, rf_policy], settings: {steps: 200000}}

libero:
  all_scales:
    tasks: [libero5, libero6, libero3, libero4, libero2, libero1]
    methods: [ours, bc, ddim, ddim_fair, rf1, rf2, rf_policy]
    demonstrations: 20
    seeds: 1
    first_seed: 100000
    episodes: 50
  smoke: {tasks: [libero1], methods: [ours], demonstrations: 2, episodes: 2, settings: {steps: 25, width: 16}}
  paper: {cameras: true, seeds: 3, settings: {network: unet, width: 256, steps: 100000, learning_rate: 0.0001}}

digits:
  all_scales:
    seeds: 3
    networks: 3
    samples: 1000
    steps: [1, 2, 3, 5, 8, 16]
    tolerances: [0.1, 0.01]
    settings: {width: 24, depth: 1, steps: 1500, batch_size: 64, learning_rate: 0.004}
  smoke: &glimpse {seeds: 1, networks: 1, samples: 12, steps: [1, 2, 3], tolerances: [0.1], settings: {steps: 25, width: 8, batch_size: 4}}

cifar10:
  all_scales: {seeds: 3, steps: [1, 2, 3, 5, 8, 16], tolerances: [0.1, 0.01]}
  smoke: {<<: *glimpse, features: facebook/dinov2-small}
  laptop:
    networks: 1
    samples: 500
    features: facebook/dinov2-small
    settings: {width: 48, depth: 2, steps: 3000, batch_size: 64, learning_rate: 0.003}
  paper:
    networks: 3
    samples: 50000
    steps: [1, 2, 3, 5, 8, 16, 32, 64, 128]
    tolerances: [0.1, 0.01, 0.001]
    features: facebook/dinov2-large
    feature_side: 224
    settings: {width: 384, depth: 2, steps: 500000, batch_size: 128, learning_rate: 0.0002}

guidance:
  all_scales: {seeds: 3, samples: 2000, etas: [1.0, 0.1, 0.01]}
  smoke: {seeds: 1, samples: 50, settings: {steps: 25, width: 16}}
  laptop: {settings: &small {steps: 1200, width: 64}}
  paper: {settings: *small}

rl_demos:
  all_scales:
    count: 1500
    steps: 30
    shares:
      maze1_rl: {explore: 1}
      maze2_rl: {noisy: 0.3, explore: 0.7}
      maze3_rl: {good: 0.05, detour: 0.8, explore: 0.15}
      maze4_rl: {good: 0.05, detour: 0.1, noisy: 0.05, explore: 0.8}

# `tuned` holds the best trials of rl_tuning. Ours runs with the library's defaults, which were chosen on these tasks.
rl_mazes:
  all_scales: &rewarded
    tasks: [maze1_rl, maze2_rl, maze3_rl, maze4_rl]
    seeds: 3
    first_seed: 100000
    episodes: 100
    curve: [0.05, 0.1, 0.2, 0.35, 0.6]
    curve_episodes: 30
    methods: [gfp, fql, iql, rebrac, td3_bc, bc, ours]
    tuned:
      gfp: {alpha: 0.003, eta: 0.1}
      fql: {alpha: 0.1}
      iql: {alpha: 3}
      rebrac: {alpha: 0.001}
      td3_bc: {alpha: 400}
      bc: {learning_rate: 0.0003, network: plain, horizon: 1, history: 1}
  smoke:
    tasks: [maze1_rl, maze3_rl]
    seeds: 1
    episodes: 2
    curve: [0.5]
    curve_episodes: 1
    settings: &few {steps: 50, width: 16, batch_size: 16}
  paper: &deep {settings: {width: 512, depth: 4, steps: 100000, learning_rate: 0.0003}}

rl_changes:
  all_scales:
    <<: *rewarded
    methods: [gfp, fql, ours]
    curve: []
    curve_episodes: 0
    variants: &changes
      gfp_adaptive: {like: gfp, method: gfp_adaptive}
      gfp_chunks: {like: gfp, horizon: 4}
      ours_no_chunks: {like: ours, horizon: 1}
    etas: [0.1, 0.01, 0.001, 0.0001]
    eta_tasks: [maze2_rl]
  smoke: {tasks: [maze1_rl], eta_tasks: [maze1_rl], etas: [0.1], seeds: 1, episodes: 2, settings: *few}
  paper: *deep

suites:
  all_scales: {first_seed: 100000, methods: [gfp, fql, iql, rebrac, ours], curve_methods: [fql, ours]}
  smoke:
    datasets: [cube-single-noisy, antmaze-large-navigate]
    methods: [fql, ours]
    numbers: [1]
    trajectories: {cube-single-noisy: 1}
    seeds: 1
    episodes: 1
    settings: {steps: 25, width: 16}
  laptop:
    datasets: [cube-single-noisy, cube-double-noisy, scene-noisy]
    numbers: [1, 2]
    trajectories: {cube-single-noisy: 200, cube-double-noisy: 500, scene-noisy: 200}
    seeds: 1
    episodes: 25
    curve: [0.15, 0.3, 0.6]
    curve_episodes: 10
    settings: {steps: 6000}
    variants:
      <<: *changes
      gfp_all: {like: gfp, horizon: 4, relations: 8, focus: 0.4}
      ours_no_relations: {like: ours, relations: 0}
      ours_no_focus: {like: ours, focus: 0}
    variant_tasks:
      cube-single-noisy-task2: [gfp_adaptive, gfp_chunks, ours_no_chunks]
      cube-double-noisy-task1: [gfp_all, ours_no_relations, ours_no_focus]
    tuned:
      gfp: {alpha: 0.3, eta: 0.01, critic_target: both}
      fql: {alpha: 3}
      iql: {alpha: 1}
      rebrac: {alpha: 0.1}
  paper:
    datasets: null
    published: true
    numbers: [1, 2, 3, 4, 5]
    seeds: 8
    episodes: 50
    curve: [0.1, 0.2, 0.4, 0.6, 0.8]
    curve_episodes: 50
    settings: {width: 512, depth: 4, learning_rate: 0.0003, target_rate: 0.005}

rl_tuning:
  all_scales: {seed: 100, first_seed: 5000, tasks: [maze2_rl, maze4_rl], dataset: cube-single-noisy, number: 2}
  smoke:
    tasks: [maze1_rl]
    mazes: &brief {episodes: 1, steps: 25, trials: {fql: [{alpha: 1}, {alpha: 10}]}}
    suites: *brief
  laptop: &search
    mazes:
      episodes: 50
      steps: 2000
      trials:
        gfp: [{alpha: 0.03, eta: 0.1}, {alpha: 0.03, eta: 0.003}, {alpha: 0.003, eta: 0.1}, {alpha: 0.003, eta: 0.003}]
        fql: [{alpha: 0.03}, {alpha: 0.1}, {alpha: 0.3}, {alpha: 1}]
        iql: [{alpha: 1}, {alpha: 3}, {alpha: 10}, {alpha: 30}]
        rebrac: [{alpha: 0.0003}, {alpha: 0.001}, {alpha: 0.003}, {alpha: 0.01}]
        td3_bc: [{alpha: 2.5}, {alpha: 25}, {alpha: 100}, {alpha: 400}]
        bc: [{learning_rate: 0.0003}, {learning_rate: 0.001}, {learning_rate: 0.003}, {learning_rate: 0.01}]
    suites:
      episodes: 20
      steps: 5000
      trials:
        gfp: [{alpha: 1, eta: 0.1}, {alpha: 1, eta: 0.01}, {alpha: 0.3, eta: 0.1}, {alpha: 0.3, eta: 0.01}]
        fql: [{alpha: 3}, {alpha: 10}, {alpha: 30}, {alpha: 100}]
        iql: [{alpha: 0.3}, {alpha: 1}, {alpha: 3}, {alpha: 10}]
        rebrac: [{alpha: 0.01}, {alpha: 0.03}, {alpha: 0.1}, {alpha: 0.3}]
  paper: *search

peers:
  # Milder alphas than our tuned ones, at which d3rlpy's ReBRAC and TD3+BC never reach the goal.
  all_scales: {task: maze4_rl, width: 256, d3rlpy: 2.8.1, alphas: {iql: 3, rebrac: 0.01, td3_bc: 25}}
  smoke: {task: maze1_rl, width: 16, d3rlpy: null}

arm_demos:
  laptop: &robomimic_sizes
    attempts: {lift_ph: 200, lift_mh: 300, can_ph: 200, can_mh: 300, square_ph: 200, square_mh: 300, two_sided_pick: 200}
  smoke: {attempts: {lift_ph: 2, two_sided_pick: 2}}
  paper: *robomimic_sizes

# A method that ends in _plain is trained without the task's features.
arms:
  all_scales:
    tasks: [square_mh, square_ph, can_mh, can_ph, two_sided_pick, lift_mh, lift_ph]
    methods: &arm_methods [ddim, ddim_fair, ours, rf1, rf_policy, bc]
    seeds: 1
    first_seed: 100000
    episodes: 50
    from_one_start: 50
  smoke: {tasks: [two_sided_pick], episodes: 2, from_one_start: 2, settings: &barely {steps: 25, width: 16}}
  paper:
    settings: &diffusion_policy {network: unet, width: 256, horizon: 16, history: 2, execute: 8, steps: 200000, learning_rate: 0.0001}

arm_seeds:
  all_scales:
    tasks: [square_mh, square_ph, can_mh, can_ph, two_sided_pick, lift_mh, lift_ph]
    methods: [ours_plain, ours, ddim_fair, rf1, rf_policy, bc]
    seeds: 3
    first_seed: 200000
    episodes: 100
  smoke: {tasks: [lift_ph], methods: [ours_plain], seeds: 1, episodes: 2, settings: *barely}
  paper: {settings: *diffusion_policy}

arm_speed:
  all_scales: {tasks: [square_mh, can_mh, two_sided_pick, lift_mh], methods: [ddim, ours], replays: 6}
  smoke: {tasks: [two_sided_pick], methods: [ours], replays: 1}

robomimic:
  all_scales:
    tasks: [square_mh, square_ph, can_mh, can_ph, lift_mh, lift_ph]
    methods: *arm_methods
    seeds: 1
    first_seed: 100000
    episodes: 50
  smoke: {methods: [ours], episodes: 2, settings: *barely}
  laptop: {settings: {width: 256, depth: 3, horizon: 16, history: 2, execute: 8, steps: 20000, learning_rate: 0.002}}
  paper: {settings: *diffusion_policy}

# Set by the agents alone, on validation seeds, so that each succeeds in about 43% of episodes. See docs/correction.md.
faults:
  all_scales:
    strengths:
      slalom:
        laggy: {chance: 0.65}
        noised: {size: 0.013}
        slow: {size: 0.14, chance: 0.8}
        shift: {size: 0.0082, chance: 0.8}
        rotated: {size: 0.9}
        dropped: {size: 0.69}
      can:
        laggy: {chance: 0.6}
        noised: {size: 0.66}
        slow: {size: 0.44, chance: 0.8}
        shift: {size: 0.46, chance: 0.8}
        rotated: {size: 0.71}
        dropped: {size: 0.43}
      keypad:
        laggy: {chance: 0.58}
        noised: {size: 0.74}
        slow: {size: 0.28, chance: 0.8}
        shift: {size: 0.56, chance: 0.8}
        rotated: {size: 0.68}
        dropped: {size: 0.58}
      charger:
        laggy: {chance: 0.42}
        noised: {size: 0.15}
        slow: {size: 0.14, chance: 0.8}
        shift: {size: 0.17, chance: 0.8}
        rotated: {size: 0.57}
        dropped: {size: 0.71}

gloves_demos:
  all_scales: {tasks: &goal_tasks [can, keypad, slalom, charger], attempts: 600, fresh: 200, mixed: 1000, slowest: 0.15, push: 1.2}
  smoke: {tasks: [slalom, can], attempts: 12, fresh: 4, mixed: 30}

gloves_tuning:
  all_scales:
    tasks: *goal_tasks
    methods: [fpas_gated, ddpm, csa, feeg, feeg_gated, ifae, ifae_gated]
    agents: [laggy, noised, slow, shift]
    seeds: 1
    first_seed: 5000
    episodes: {slalom: 100, can: 20, keypad: 40, charger: 40}
    trials:
      ddpm: [{noised_share: 0.4}, {noised_share: 0.1}, {noised_share: 0.2}, {noised_share: 0.3}, {noised_share: 0.5}, {noised_share: 0.7}, {noised_share: 0.06}]
      csa: [{sigma: 0.5}, {sigma: 1.5}, {sigma: 4}, {sigma: 0.5, heading: false}, {sigma: 1.5, heading: false}, {sigma: 4, heading: false}, {sigma: 0.25}, {sigma: 0.1}]
      fpas: [{spread: 0.1, closeness: 0.1}, {spread: 0.25, closeness: 0.1}, {spread: 0.5, closeness: 0.1}, {spread: 0.1, closeness: 3}, {spread: 0.25, closeness: 3}, {spread: 0.5, closeness: 3}, {spread: 0.05, closeness: 0.1}]
      feeg: [{start: 0.4}, {start: 0.25}, {start: 0.6}, {start: 0.1}, {start: 0.25, pull: 3}, {start: 0.1, pull: 3}, {start: 0.75}]
      ifae: [{start: 0.4}, {start: 0.2}, {start: 0.3}, {start: 0.5}, {start: 0.6}, {start: 0.7}, {start: 0.8}]
  smoke:
    tasks: [slalom]
    methods: [ifae]
    agents: [noised]
    episodes: {slalom: 2}
    settings: *barely
    trials: {ifae: [{start: 0.4}, {start: 0.7}]}

# The best trials of gloves_tuning. Ours runs with the library's defaults on every task.
editors:
  all_scales:
    tuned:
      can:
        fpas_gated: {spread: 0.1, closeness: 0.1}
        ddpm: {noised_share: 0.1}
        csa: {sigma: 0.25}
        feeg: {start: 0.75}
        feeg_gated: {start: 0.75}
        ifae: {start: 0.8}
        ifae_gated: {start: 0.7}
      keypad:
        fpas_gated: {spread: 0.25, closeness: 3}
        ddpm: {noised_share: 0.1}
        csa: {sigma: 0.5}
        feeg: {start: 0.25, pull: 3}
        feeg_gated: {start: 0.75}
        ifae: {start: 0.8}
        ifae_gated: {start: 0.6}
      slalom:
        fpas_gated: {spread: 0.25, closeness: 0.1}
        ddpm: {noised_share: 0.2}
        csa: {sigma: 0.5, heading: false}
        feeg: {start: 0.4}
        feeg_gated: {start: 0.4}
        ifae: {start: 0.6}
        ifae_gated: {start: 0.6}
      charger:
        fpas_gated: {spread: 0.1, closeness: 0.1}
        ddpm: {noised_share: 0.3}
        csa: {sigma: 4}
        feeg: {start: 0.25}
        feeg_gated: {start: 0.25}
        ifae: {start: 0.2}
        ifae_gated: {start: 0.3}

gloves:
  all_scales:
    tasks: *goal_tasks
    methods: &correctors [fpas_gated, ddpm, ours, feeg, feeg_gated, ifae, ifae_gated, csa, smoothing, clipping, none, expert, ours_no_memory, ours_no_wait]
    agents: &agents [clean, laggy, noised, slow, shift, rotated, dropped]
    only: &only {expert: [clean], ours_no_memory: &poster [laggy, noised, slow, shift], ours_no_wait: *poster}
    seeds: 3
    first_seed: 100000
    episodes: {slalom: 70, can: 20, keypad: 20, charger: 20}
  smoke: &briefly {tasks: [slalom], seeds: 1, episodes: {slalom: 2}, settings: *barely}
  paper: {episodes: {slalom: 1000, can: 200, keypad: 200, charger: 200}, settings: &wide {width: 512, depth: 4, steps: 50000, learning_rate: 0.001}}

gloves_toy:
  all_scales: {seeds: 1, samples: 5000, settings: {steps: 3000, width: 64, learning_rate: 0.006}}
  smoke: {samples: 200, settings: *barely}

gloves_value:
  all_scales:
    tasks: [slalom]
    methods: [none, feeg, feeg_best, feeg_value, ifae, ifae_best, ifae_value, ours, ours_best, ours_value]
    agents: [clean, laggy, noised, slow, shift]
    seeds: 3
    first_seed: 100000
    episodes: {slalom: 200}
    tuned:
      gfp: {network: mlp, alpha: 0.3, eta: 0.1}
      guided_mixture: {network: mlp, components: 16, relations: 0, focus: 0}
  smoke: {<<: *briefly, agents: [clean, noised]}

gloves_human:
  all_scales: {tasks: [slalom], methods: *correctors, agents: *agents, only: *only, seeds: 3, first_seed: 100000, episodes: {slalom: 200}}
  smoke: {<<: *briefly, methods: [none, ours], agents: [clean, noised]}

vla:
  all_scales:
    tasks: [can]
    methods: [ours, ifae_gated, feeg_gated, fpas_gated, ddpm, csa, none]
    encoder: sentence-transformers/all-MiniLM-L6-v2
    attempts: 200
    agent_settings: {horizon: 8, execute: 4, history: 1, steps: 4000}
    seeds: 1
    first_seed: 100000
    episodes: {can: 50}
  smoke: {methods: [none, ours], attempts: 2, episodes: {can: 1}, settings: *barely, agent_settings: {steps: 5}}
  paper: {attempts: 2000, agent_settings: {steps: 100000}, seeds: 3, settings: *wide}

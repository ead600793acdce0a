"""Open Bandit Pipeline's estimates. Runs in its own environment: FILE, and policies on stdin."""

import json
import sys

import numpy as np
import pandas as pd
from obp.ope import InverseProbabilityWeighting, SelfNormalizedInverseProbabilityWeighting

ESTIMATORS = {
    "ordinary": InverseProbabilityWeighting(),
    "weighted": SelfNormalizedInverseProbabilityWeighting(),
}

log = pd.read_csv(sys.argv[1])
feedback = {
    "reward": log["click"].to_numpy(),
    "action": log["item_id"].to_numpy(),
    "pscore": log["propensity_score"].to_numpy(),
    "position": log["position"].to_numpy() - 1,
}
values = {
    policy: {
        name: estimator.estimate_policy_value(
            action_dist=np.tile(np.transpose(table), (len(log), 1, 1)), **feedback
        )
        for name, estimator in ESTIMATORS.items()
    }
    for policy, table in json.load(sys.stdin).items()
}
print(json.dumps(values))

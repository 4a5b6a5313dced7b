"""The table of stages. A method has a step for some of those that train, in this order."""

#: Each has a command of its name, with this help.
TRAINING = {
    "extract": "describe the training images.",
    "codebook": "learn the visual words.",
    "train": "fit the classifier.\n\nWrites model.h5, unless the config has a cascade.",
    "cascade": "add the cascade's levels, if the config has one.\n\nWrites model.h5.",
    "teach": "learn from unlabelled images too.\n\nNeeds `data.unlabelled`. Writes model.h5.",
}
STAGES = (*TRAINING, "segment", "evaluate")

"""Describes any artifact."""

from pathlib import Path

import yaml

from ilcseg.errors import InputError
from ilcseg.io.artifacts import read_artifact
from ilcseg.model import from_artifact, stored_config

_LISTED_ARRAYS = 20


def info(path: Path) -> str:
    """Check the whole file, and say what it holds, as YAML."""
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path} is a config; give the model.h5 that `ilcseg run` makes from it")
    artifact = read_artifact(path)
    facts: dict[str, object] = {
        "kind": artifact.kind,
        "fingerprint": artifact.fingerprint,
        "size": f"{path.stat().st_size / 1e6:.1f} MB",
    }
    if artifact.kind == "model":
        model = from_artifact(artifact, path)
        facts |= {"classes": list(model.classes), **model.predictor.summary()}
    if seconds := artifact.meta.get("stage_seconds"):
        facts["seconds"] = {stage: round(taken, 1) for stage, taken in seconds.items()}
    arrays = [f"{name} {array.dtype} {array.shape}" for name, array in artifact.arrays.items()]
    if len(arrays) > _LISTED_ARRAYS:
        arrays[_LISTED_ARRAYS:] = [f"and {len(arrays) - _LISTED_ARRAYS} more"]
    stored = stored_config(artifact, path)
    config = stored.model_dump(mode="json")
    config["data"] = stored.data.model_dump(mode="json", exclude_defaults=True)
    return "".join(
        yaml.safe_dump(part, sort_keys=False, allow_unicode=True, default_flow_style=flow, width=99)
        for part, flow in ((facts | {"arrays": arrays}, False), ({"config": config}, None))
    ).rstrip()

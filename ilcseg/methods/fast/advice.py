"""The settings that `init` chooses for `fast`."""

from ilcseg.methods.advice.plans import Plan, plans
from ilcseg.methods.advice.traits import Traits, measure_traits
from ilcseg.methods.advice.trials import best_advice, with_context_weighed
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.protocol import Advice, Job

# Where half of the classes are thinner than this many pixels, the words only give context.
_FINE_WIDTH = 14
# The side at which the words see a photo best.
_WORDS_SIZE = 400
# The megapixels and descriptors that words for context, and words from scribbles, learn from.
_CONTEXT_BUDGET = {"augment": 40, "samples": 200_000}
_SCRIBBLE_BUDGET = {"augment": 6, "samples": 200_000}
# Light varies less from above than in photos, and hardly at all in measured bands.
_STEADY_LIGHT, _MEASURED_LIGHT = 0.05, 0.03
# The pixel step's training where it only has edges to mend.
_EDGE_STEPS = 600
_TURNED_TRIES = 20


def advise(job: Job[FastConfig], size_asked: bool) -> list[Advice]:
    traits = measure_traits(job)
    alternatives = [_advice(plan, traits) for plan in plans(job, traits, size_asked)]
    return with_context_weighed(job, best_advice(job, alternatives))


def _advice(plan: Plan, traits: Traits) -> list[Advice]:
    scale, *step = advice = plan.advice(traits)
    if not step:
        return advice
    size = plan.working_size
    fine = traits.scribbled or traits.width(1 / 2).at(size) < _FINE_WIDTH
    reduction = min(round(size / _WORDS_SIZE), 8) if size else 1 + fine
    if reduction > 1:
        scale.keys["reduction"] = reduction
    if fine and not (plan.upright and len(traits.widths) > 1):
        scale.keys.update(_SCRIBBLE_BUDGET if traits.scribbled else _CONTEXT_BUDGET)
    if traits.measured or not (fine or plan.upright):
        scale.keys["light"] = _MEASURED_LIGHT if traits.measured else _STEADY_LIGHT
    if not fine:
        step[0].keys["steps"] = _EDGE_STEPS
    if not (fine or plan.upright or "context" in step[0].keys):
        reason = "The trees choose their splits with more care, as turned copies vary so much."
        advice.insert(1, Advice(reason, "codebook", {"tries": _TURNED_TRIES}))
    return advice

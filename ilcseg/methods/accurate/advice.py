"""The settings that `init` chooses for `accurate`."""

from ilcseg.methods.accurate.config import USUAL_SIZE, AccurateConfig
from ilcseg.methods.advice.plans import Plan, plans
from ilcseg.methods.advice.traits import Traits, measure_traits
from ilcseg.methods.advice.trials import best_advice
from ilcseg.methods.protocol import Advice, Job

# Cells are coarser than `fast`'s, so structures up to this many pixels wide get the pixel step.
_SHARP_WIDTH = 16
# Megapixels of copies.
_SCRIBBLE_AUGMENT = 5


def advise(job: Job[AccurateConfig], size_asked: bool) -> list[Advice]:
    traits = measure_traits(job)
    found = plans(job, traits, size_asked)
    return best_advice(job, [_advice(plan, traits, size_asked) for plan in found])


def _advice(plan: Plan, traits: Traits, size_asked: bool) -> list[Advice]:
    size = plan.working_size
    if size and not size_asked:
        size = max(size, USUAL_SIZE)
    sharp = traits.width(1 / 8).at(size) < _SHARP_WIDTH
    scale, *step = advice = plan._replace(working_size=size, step=plan.step or sharp).advice(traits)
    if step and traits.scribbled:
        scale.keys["augment"] = _SCRIBBLE_AUGMENT
    return advice

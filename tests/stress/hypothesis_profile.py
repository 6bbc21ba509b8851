"""A pytest plugin with Hypothesis settings for the campaign."""

from hypothesis import HealthCheck, settings

from tests.stress.properties import EXAMPLES

settings.register_profile(
    "stress",
    max_examples=EXAMPLES,
    derandomize=False,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

"""`tensorparity fuzz`."""

from harness.commands.campaign import CampaignOptions, plan_of, run_plan, takes_campaign_options
from harness.targets import select_targets


@takes_campaign_options
def fuzz(given: CampaignOptions) -> None:
    """Run a campaign, and write its findings and reports."""
    run_plan(plan_of(given, select_targets(given.target or ())), given)

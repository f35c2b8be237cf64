"""`tensorparity fuzz`."""

from harness.check.selection import select_targets
from harness.commands.campaign import CampaignOptions, plan_of, run_plan, takes_campaign_options


@takes_campaign_options
def fuzz(given: CampaignOptions) -> None:
    """Run a campaign, and write its findings and reports."""
    run_plan(plan_of(given, select_targets(given.target or ())), given)

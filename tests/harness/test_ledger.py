"""What a run has seen fail stays failed, however early the run ends."""

from harness.campaign.ledger import Ledger
from harness.campaign.stretch import Suspect
from harness.targets import parse_target
from harness.triage.reduce import Reduction
from harness.triage.signature import signature_of
from harness.worker.pool import WorkerOptions
from oracles.verdict import Failure, Mismatch
from reports.finding import Evidence, KnownAs
from reports.status import assign_statuses
from tests.reports.sample_runs import CASE, EAGER, JIT, run_with

TARGET = parse_target(JIT)
MISMATCH = Mismatch("exception", 0, "ValueError: no", failure=Failure("exception", "ValueError: no"))
SIGNATURE = signature_of(CASE, TARGET, MISMATCH)


def ledger_with_a_suspect(folder):
    ledger = Ledger(run_with(), folder, [], WorkerOptions())
    ledger.add_suspect(Suspect(TARGET, CASE, MISMATCH, SIGNATURE, CASE))
    (entry,) = ledger.entries.values()
    return ledger, entry


def test_reducing_a_remembered_finding_keeps_the_evidence_of_its_replay(tmp_path):
    ledger, entry = ledger_with_a_suspect(tmp_path)
    entry.finding.carry_over()
    entry.finding.by_target[JIT] = Evidence(reproduced=1, tried=1)
    ledger.add_reduction(entry, Reduction(CASE, TARGET, MISMATCH, SIGNATURE, complete=True))
    assign_statuses(ledger.run, None)
    assert ledger.run.exit_status() == 1


def test_an_unconfirmed_finding_is_new_on_its_own_target_though_known_on_another(tmp_path):
    ledger, entry = ledger_with_a_suspect(tmp_path)
    ledger.count_hits(entry.finding.id, parse_target(EAGER), 1)
    entry.finding.known = KnownAs(id="entry", reason="why", targets=[EAGER])
    assign_statuses(ledger.run, None)
    assert {name: seen.status for name, seen in entry.finding.by_target.items()} == {JIT: "new", EAGER: "known"}

import pytest

from harness.triage.sameness import Cause, Failing, has_traits, resembles, whole_match
from oracles.errors import InputError
from reports.finding import Evidence, Finding, Signature
from reports.known import Match, add_known, load_known, load_with_cases
from tests.reports.sample_runs import CASE

TARGETS = ["jax:cpu:eager", "jax:cpu:jit", "jax:gpu:jit"]
FILE = """\
format = 1

[[issue]]
id = "negative-gather"
reason = "Wrong for a negative axis."
targets = ["jax:*:jit"]
versions = ">=0.5,<=0.10.2"

[[issue.match]]
kinds = ["value"]
steps = ["gather negative-axis"]
"""


def load(tmp_path, text):
    (tmp_path / "known.toml").write_bytes(text.encode())
    return load_known(tmp_path / "known.toml", TARGETS)


def finding(traits="gather long negative-axis", kind="value", targets=("jax:cpu:jit",)):
    evidence, signature = dict.fromkeys(targets, Evidence()), Signature(steps=(tuple(traits.split()),))
    return Finding(id="a", title="", targets=targets, kind=kind, operations=1, by_target=evidence, signature=signature)


@pytest.mark.parametrize(
    ("version", "seen"),
    [("0.10.2", True), ("0.10.2+local", True), ("0.9.0.dev1", True), ("0.11.0", False), ("?", False)],
)
def test_an_entry_knows_its_releases(tmp_path, version, seen):
    assert load(tmp_path, FILE)[0].was_seen_in(version) == seen


@pytest.mark.parametrize(
    ("case", "named"), [("", ["jax:cpu:jit"]), ('case = "a.json"', ["jax:cpu:jit", "jax:gpu:jit"])]
)
def test_only_an_entry_with_a_case_reaches_another_device(tmp_path, case, named):
    (issue,) = load(tmp_path, FILE.replace('["jax:*:jit"]', f'["jax:cpu:jit"]\n{case}'))
    assert list(filter(issue.names, TARGETS)) == named


@pytest.mark.parametrize(
    ("found", "alike"), [(finding(), True), (finding("gather long"), False), (finding(kind="shape"), False)]
)
def test_a_match_is_narrow(tmp_path, found, alike):
    assert resembles(found, load(tmp_path, FILE)[0].match[0]) == alike


def test_a_device_is_no_case(tmp_path):
    load(tmp_path, FILE.replace("versions", 'case = "/dev/zero"\nversions'))
    with pytest.raises(InputError, match="'negative-gather': case: /dev/zero: is a device"):
        load_with_cases(tmp_path / "known.toml", TARGETS)


def test_adding_cures_raises_the_files_format_and_keeps_the_reason_as_text(tmp_path):
    load(tmp_path, FILE)
    cured, reason = finding().model_copy(update={"cures": {"algsimp": ""}}), 'a "b" \\ \n[[issue]]'
    add_known(tmp_path / "known.toml", cured, whole_match(cured), CASE, "0.10.2", reason, "", TARGETS)
    assert (tmp_path / "known.toml").read_text().startswith(FILE.replace("format = 1", "format = 2"))
    added = load_known(tmp_path / "known.toml", TARGETS)[1]
    assert (added.cures, added.reason) == (["algsimp"], reason)


def test_an_added_entry_does_not_take_a_bug_that_needs_more_steps(tmp_path):
    add_known(tmp_path / "known.toml", finding(), whole_match(finding()), CASE, "0.10.2", "why", "", TARGETS)
    (match,) = load_known(tmp_path / "known.toml", TARGETS)[0].match
    steps = (*finding().signature.steps, ("scatter",))
    longer = finding().model_copy(update={"signature": Signature(steps=steps)})
    cause = Cause("a", "jax", (match,))
    assert [cause.explains(Failing(each, "jax:cpu:jit", "jit")) for each in (finding(), longer)] == [True, False]


def test_a_step_that_fits_two_parts_of_a_match_goes_to_the_one_that_needs_it():
    wanted = Match(kinds=["value"], steps=["assign combine=set", "in-place"])
    writes = ("assign", "combine=set", "in-place"), ("assign", "combine=set", "long", "self-source")
    assert has_traits(Signature(steps=writes), wanted)
    assert not has_traits(Signature(steps=(writes[0], ("copy",))), wanted)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff" + FILE.replace("\n", "\r\n")) == load(tmp_path, FILE)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("reason", "raeson", "issue 'negative-gather': raeson: unknown field"),
        ("negative-axis", "negative-axes", "'negative-axes' is not a trait"),
        ("jax:*:jit", "jax:*:jitt", "issue 'negative-gather': targets"),
        (">=0.5,<=0.10.2", "0.10.2", "issue 'negative-gather': versions"),
        ('"value"', '"values"', r"issue 'negative-gather': match\[0\].kinds"),
        ('steps = ["gather negative-axis"]', "", "would hide every bug"),
        ("format = 1", "format = 3", "newer than this release"),
        ("[[issue]]", "[[issues]]", "known.toml"),
        ('"]\n', '"\n', "not valid TOML"),
    ],
)
def test_a_typo_is_an_error_that_names_the_entry(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, FILE.replace(old, new))


def test_an_id_stands_once(tmp_path):
    with pytest.raises(InputError, match="appears twice"):
        load(tmp_path, FILE + FILE.removeprefix("format = 1\n"))


def test_adding_keeps_the_bytes_of_the_file_and_a_link_to_it(tmp_path):
    load(tmp_path, before := "\ufeff" + FILE.replace("\n", "\r\n"))
    (tmp_path / "link.toml").symlink_to("known.toml")
    add_known(tmp_path / "link.toml", finding(), whole_match(finding()), CASE, "0.10.2", "why", "", TARGETS)
    after = (tmp_path / "known.toml").read_bytes().decode()
    assert after.startswith(before.replace("format = 1", "format = 2"))
    assert after.count("\n") == after.count("\r\n")
    assert [issue.id for issue in load_known(tmp_path / "known.toml", TARGETS)] == ["negative-gather", "a"]


@pytest.mark.parametrize(
    ("found", "version", "file", "words"),
    [
        (finding(), "main-abc", "known.toml", "not a release number"),
        (finding("gather odd"), "1", "known.toml", "'odd' is not a trait"),
        (finding(targets=["jax:cpu:jitt"]), "1", "known.toml", "matches no target"),
        (finding(), "1", "file/known.toml", "cannot be written"),
    ],
)
def test_an_entry_that_cannot_be_added_leaves_nothing(tmp_path, found, version, file, words):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=words):
        add_known(tmp_path / file, found, whole_match(found), CASE, version, "why", "", TARGETS)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]

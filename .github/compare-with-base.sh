#!/usr/bin/env bash
# The steps of action.yml. Like tensorparity itself, it exits 1 only for a regression.
set -euo pipefail
trap 'echo "could not prepare the builds" >&2; exit 3' ERR
work=$(mktemp -d "${RUNNER_TEMP:-/tmp}/tensorparity-XXXXXX")

git cat-file -e "$BASE^{commit}" 2>/dev/null || git fetch --quiet --depth=1 origin -- "$BASE"
git worktree add --quiet --detach "$work/base" "$BASE"
[[ ! -f $work/base/.gitmodules ]] || git -C "$work/base" submodule update --init --recursive --depth=1

build() { # the name of the environment, and its checkout
    python -m venv "$work/$1"
    (cd "$2" && export VIRTUAL_ENV=$work/$1 PATH=$work/$1/bin:$PATH && pip install --quiet numpy && bash -ec "$INSTALL")
}
set -E
build old "$work/base"
build new .
python -m venv "$work/tool"
"$work/tool/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
trap - ERR

read -ra further <<<"$OPTIONS"
status=0
"$work/tool/bin/tensorparity" compare --old "$FRAMEWORK=$work/old" --new "$FRAMEWORK=$work/new" \
    --time "$TIME" --out "$OUT" "${further[@]}" || status=$?
[[ ! -f $OUT/summary.md ]] || cat "$OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"
exit "$status"

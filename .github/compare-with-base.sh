#!/usr/bin/env bash
# The steps of action.yml. Like tensorparity itself, it exits 1 only for a regression.
set -euo pipefail
trap 'echo "could not prepare the builds" >&2; exit 3' ERR
work=$(mktemp -d "${RUNNER_TEMP:-/tmp}/tensorparity-XXXXXX")

refuse() {
    echo "tensorparity compare: $1" >&2
    exit 2
}

# Quotes and lines are read as a shell reads them, but nothing is expanded or run.
python - >"$work/options" <<'PYTHON' || refuse "the input 'options' has an unclosed quote, or ends in a backslash"
import os, shlex, sys
lines = os.environ["OPTIONS"].replace("\r\n", "\n").replace("\\\n", "")
try:
    sys.stdout.write("".join(word + "\0" for word in shlex.split(lines)))
except ValueError:
    sys.exit(2)
PYTHON
mapfile -d '' further <"$work/options"

fork_point() { # of this branch from the default one; a checkout is shallow
    local deepen=()
    [[ $(git rev-parse --is-shallow-repository) == false ]] || deepen=(--depth=1000)
    git fetch --quiet "${deepen[@]}" origin -- "refs/heads/$DEFAULT_BRANCH" "$(git rev-parse HEAD)" &&
        git merge-base HEAD FETCH_HEAD
}

if [[ -z $BASE ]]; then
    refuse "only a push or a pull request has a base of its own; set the input 'base'"
elif [[ $BASE =~ ^0{40,}$ ]]; then # the first push of a branch or a tag
    if ! base=$(fork_point) || [[ $base == $(git rev-parse HEAD) ]]; then
        refuse "this first push has no earlier commit of '$DEFAULT_BRANCH' to compare with; set the input 'base'"
    fi
elif ! base=$(git rev-parse --quiet --verify --end-of-options "$BASE^{commit}"); then
    git fetch --quiet --depth=1 origin -- "$BASE" || refuse "the base '$BASE' is no commit, branch or tag of origin"
    base=$(git rev-parse 'FETCH_HEAD^{commit}')
fi
git worktree add --quiet --detach "$work/base" "$base"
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

status=0
"$work/tool/bin/tensorparity" compare --old "$FRAMEWORK=$work/old" --new "$FRAMEWORK=$work/new" \
    --time "$TIME" --out "$OUT" "${further[@]}" || status=$?
[[ ! -f $OUT/summary.md ]] || cat "$OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"
exit "$status"

#!/bin/sh
# The guest's half of taking a repository in and its work out. It runs in the workspace, and $1 names the action.
#
# A repository that came from the host has these files in .git/glovebox:
#   sent            the objects that the host's refs named, which are therefore not work
#   branch          the ref that was checked out
#   users-changes   how the user's files differed from HEAD, as lines of `git diff-tree`
#   included        the paths that must stay out of every commit that goes home
#   checkout        the paths to check out. Afterwards it is empty, and its time is when that ended.
#
# Words are split only at line feeds, and subshells keep each function's variables to itself.
# shellcheck disable=SC2013,SC2030,SC2031,SC2044
set -euf
IFS='
'
top=$(pwd -P)
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export LC_ALL=C GIT_OPTIONAL_LOCKS=0 GIT_NO_REPLACE_OBJECTS=1 GIT_LITERAL_PATHSPECS=1 GIT_ALLOW_PROTOCOL=

git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor= -c core.splitIndex=false -c core.quotePath=true \
        -c core.safecrlf=false -c submodule.recurse=false -c log.showSignature=false -c safe.directory='*' "$@"
}

# Like grep, but finding nothing is no failure.
pick() {
    grep "$@" || [ $? = 1 ]
}

# Changes to the top of a working tree. If its repository is broken, git must not take an outer one for it.
enter() {
    cd -P "$1" || exit
    export GIT_CEILING_DIRECTORIES="${PWD%/*}/"
}

make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' HUP PIPE TERM
}

# Makes the repository of the current folder the subject of what follows.
open_repository() {
    common=$(git rev-parse --git-common-dir)
    common=$(cd "$common" && pwd -P)
    own=$common/glovebox
    repository=$(here)
    tmp=$(mktemp -d "$scratch/XXXXXX")
    if [ -f "$own/sent" ]; then
        cat "$own/sent"
    elif [ -n "$(git remote)" ]; then
        git for-each-ref --format='%(objectname)' refs/remotes refs/tags
    fi >"$tmp/sent"
    sed 's/^/^/' "$tmp/sent" >"$tmp/not-sent"
    included=
    [ ! -f "$own/included" ] || included=$(cat "$own/included")
}

here() {
    set -- "$(pwd -P)"
    if [ "$1" = "$top" ]; then echo .; else printf '%s\n' "${1#"$top"/}"; fi
}

# say KIND ID LABEL
say() {
    printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$(printf %s "$3" | tr '\t\n' '  ')" "$repository" >&3
}

# Lists those commits of the given revisions that did not come from the host. $1 is an option of rev-list.
unsent() {
    option=$1
    shift
    printf '%s\n' "$@" | cat - "$tmp/not-sent" | git rev-list --ignore-missing "$option" --stdin
}

is_busy() {
    set -- "$(git rev-parse --git-dir)"
    [ -e "$1/rebase-merge" ] || [ -e "$1/rebase-apply" ] || [ -e "$1/MERGE_HEAD" ] || [ -e "$1/CHERRY_PICK_HEAD" ]
}

# Runs git on a private index, so that the agent's own is neither changed nor locked.
private() (
    export GIT_INDEX_FILE="$tmp/index"
    git "$@"
)

# Brings the private index up to date with the files, and lists the repositories among them in $tmp/nested.
read_files() {
    if ! cp -p "$(git rev-parse --git-path index)" "$tmp/index" 2>/dev/null ||
        ! private ls-files -z -v --stage >"$tmp/tracked"; then
        rm -f "$tmp/index"
        private read-tree "$1"
        private ls-files -z -v --stage >"$tmp/tracked"
    fi
    # With this time, git compares the content of whatever was written in the checkout's last second or since.
    [ ! -f "$own/checkout" ] || touch -r "$own/checkout" "$tmp/index"
    private ls-files -z --others --exclude-standard >"$tmp/others"
    tr '\0' '\n' <"$tmp/tracked" >"$tmp/lines"
    sed -n 's/^. 160000 [0-9a-f]* [0-3].//p' "$tmp/lines" >"$tmp/submodules"
    tr '\0' '\n' <"$tmp/others" | sed -n 's,/$,,p' | cat "$tmp/submodules" - >"$tmp/nested"
    private -c core.sparseCheckout=false add --update
    private update-index --add --remove --replace -z --stdin <"$tmp/others"
    # A file that git was told not to look at may have been edited all the same.
    for path in $(sed -n 's/^[hsS] 1[02]0[0-7]* [0-9a-f]* 0.//p' "$tmp/lines" | pick -Fxv -e "$included"); do
        [ ! -f "$path" ] || printf '%s\0' "$path"
    done >"$tmp/unwatched"
    if [ -s "$tmp/unwatched" ]; then
        private update-index --force-remove -z --stdin <"$tmp/unwatched"
        private update-index --add -z --stdin <"$tmp/unwatched"
    fi
}

differences() {
    git diff-tree -r --no-renames --ignore-submodules=none "$@"
}

# changes FROM TO [FILE]: the differences, without those to included paths and without the lines of FILE.
changes() {
    {
        echo -
        # shellcheck disable=SC2086
        [ -z "$included" ] || differences "$1" "$2" -- $included
        [ ! -f "${3:-}" ] || cat "$3"
    } >"$tmp/left-out"
    differences "$1" "$2" >"$tmp/differences"
    pick -Fxvf "$tmp/left-out" "$tmp/differences"
}

# agents_changes FROM FILES: the changes to the working tree that are neither the user's nor git's own. Git finds a
# change in each file that was committed with other line ends than its attributes ask for.
agents_changes() {
    differences "$1" "$2" | pick '^:\(100...\) \1 ' >"$tmp/modified"
    {
        [ ! -f "$own/users-changes" ] || cat "$own/users-changes"
        [ ! -s "$tmp/modified" ] || cut -f 2 "$tmp/modified" | git hash-object --no-filters --stdin-paths |
            paste -d ' ' - "$tmp/modified" | sed -n 's/^\([0-9a-f]*\) \(:[0-7]* [0-7]* \1 \)/\2/p'
    } >"$tmp/not-work"
    changes "$1" "$2" "$tmp/not-work"
}

as_index_info() {
    sed 's/^:[0-7]* \([0-7]*\) [0-9a-f]* \([0-9a-f]*\) [A-Z]/\1 \2/' "$1"
}

# tree_with TREE FILE: the tree that results from the changes in FILE.
tree_with() (
    export GIT_INDEX_FILE="$tmp/draft"
    git read-tree "$1"
    as_index_info "$2" | git update-index --index-info
    git write-tree --missing-ok
)

# mark SUBJECT TREE [PARENT]...: a commit whose id depends on nothing else, so that each fetch gives the same.
mark() (
    subject=$1 tree=$2
    shift 2
    date=1000000000
    [ $# = 0 ] || date=$(git log -1 --format=%ct "$1" --)
    export GIT_AUTHOR_NAME=Glovebox GIT_AUTHOR_EMAIL=agent@glovebox.invalid GIT_AUTHOR_DATE="@$date +0000"
    export GIT_COMMITTER_NAME=Glovebox GIT_COMMITTER_EMAIL=agent@glovebox.invalid GIT_COMMITTER_DATE="@$date +0000"
    # shellcheck disable=SC2046
    git commit-tree --no-gpg-sign -m "[glovebox] $subject" $(for parent; do printf -- '-p\n%s\n' "$parent"; done) "$tree"
)

holds_included() {
    # shellcheck disable=SC2086
    [ -n "$included" ] && [ -n "$(unsent --full-history "$1" |
        git diff-tree --stdin -c -r --root --name-only --no-commit-id -- $included)" ]
}

# without_included COMMIT LABEL: the commit, or else one with its files on the last ancestor that has no included file.
without_included() {
    if ! holds_included "$1"; then
        echo "$1"
        return
    fi
    parent=$1
    while [ -n "$parent" ] && holds_included "$parent"; do
        parent=$(git rev-parse -q --verify "$parent^" || true)
    done
    from=${parent:-$(git hash-object -t tree /dev/null)}
    changes "$from" "$1" >"$tmp/changes"
    tree=$(tree_with "$from" "$tmp/changes")
    say squashed - "$2"
    mark 'Commits that held an included file, without it' "$tree" ${parent:+"$parent"}
}

# working_tree_tip HEAD: a commit with the uncommitted work of the current folder, or else HEAD.
working_tree_tip() {
    from=${1:-$(git hash-object -t tree /dev/null)}
    read_files "$from"
    for path in $(cat "$tmp/nested"); do
        if [ ! -e "./$path/.git" ]; then
            # Only a submodule that is not checked out has none, and its folder is empty.
            if ! grep -Fxq -- "$path" "$tmp/submodules" || [ -n "$(find "./$path/." ! -name . 2>/dev/null | head -n 1)" ]; then
                say unread - "$(pwd -P)/$path"
            fi
        elif [ "$(enter "./$path" && cd "$(git rev-parse --git-common-dir)" && pwd -P)" != "$common" ]; then
            set +e
            inner=$(set -e; enter "./$path"; survey_repository)
            failed=$?
            set -e
            [ $failed = 0 ] || say unread - "$(pwd -P)/$path"
            if [ -n "$inner" ] && grep -Fxq -- "$path" "$tmp/submodules"; then
                private update-index --cacheinfo 160000 "$inner" "$path"
            fi
        fi
    done
    files=$(private write-tree --missing-ok)
    agents_changes "$from" "$files" >"$tmp/changes"
    if [ ! -s "$tmp/changes" ]; then
        echo "$1"
        return
    fi
    # A merge is made of all its files, also of those that the user had merged already.
    merged=$(cat "$(git rev-parse --git-path MERGE_HEAD)" 2>/dev/null || true)
    [ -z "$merged" ] || changes "$from" "$files" >"$tmp/changes"
    tree=$(tree_with "$from" "$tmp/changes")
    # shellcheck disable=SC2086
    mark 'Uncommitted work' "$tree" $1 $merged
}

# offer REVISION LABEL: reports it, if it has work that no earlier offer has, and sets $offered.
offer() {
    offered=
    commit=$(git rev-parse -q --verify "$1^{commit}") || return 0
    # shellcheck disable=SC2086
    new=$(unsent -1 "$commit" $seen)
    [ -n "$new" ] || return 0
    offered=$(without_included "$commit" "$2")
    say tip "$offered" "$2"
    seen="$seen$IFS^$commit" tips="$tips$IFS$offered"
}

list_refs() {
    git for-each-ref --sort=-creatordate --format='%(objectname) %(refname:lstrip=2)' "$1"
}

# Offers each ref in $tmp/refs that has moved since the host sent it.
offer_refs() {
    [ -s "$tmp/refs" ] || return 0
    echo 'no such ref' | cat - "$tmp/sent" >"$tmp/unmoved"
    for ref in $(pick -Fvf "$tmp/unmoved" "$tmp/refs"); do
        offer "${ref%% *}" "${ref#* }"
    done
}

# If the files cannot be read, the commits still go home.
offer_working_tree() {
    head=$(git rev-parse -q --verify HEAD || true)
    # Only a branch that has no commit yet may fail to name one.
    [ -n "$head" ] || git symbolic-ref -q HEAD >/dev/null
    [ -z "$head" ] || git cat-file -e "$head^{tree}"
    set +e
    tip=$(set -e; working_tree_tip "$head")
    failed=$?
    set -e
    [ $failed = 0 ] || { say unread - "$(here)" && tip=$head; }
    ! is_busy || say busy - "$(here)"
    offer "$tip" "$1"
}

# Reports the work of the repository in the current folder. If it came from the host, prints the work on its HEAD.
survey_repository() {
    open_repository
    seen='' tips='' start=$(pwd -P)
    offer_working_tree HEAD
    [ ! -d "$own" ] || echo "$offered"
    printf '%s\n' "$common" >>"$scratch/surveyed"
    for path in $included; do
        [ -z "$(find "./$path" ! -type d -newer "$own/checkout" 2>/dev/null | head -n 1)" ] || say unread - "$start/$path"
    done
    if [ -d "$common/worktrees" ]; then
        for folder in $(git worktree list --porcelain | sed -n 's/^worktree //p'); do
            if [ "$folder" != "$start" ] && [ -e "$folder/.git" ]; then
                enter "$folder"
                offer_working_tree "worktree ${folder##*/}"
                enter "$start"
            fi
        done
    fi
    list_refs refs/heads >"$tmp/refs"
    git rev-list --walk-reflogs refs/stash -- 2>/dev/null | sed 's/^\(.......\).*/& stash \1/' >>"$tmp/refs"
    for file in rebase-merge/autostash rebase-apply/autostash MERGE_AUTOSTASH; do
        [ ! -f "$common/$file" ] || echo "$(cat "$common/$file") autostash" >>"$tmp/refs"
    done
    # Commits on a detached HEAD that the agent has left have no ref.
    git log --walk-reflogs --format=%gs HEAD -- 2>/dev/null |
        sed -n 's/^checkout: moving from \(\([0-9a-f]\{7\}\)[0-9a-f]\{33,\}\) to .*/\1 detached \2/p' >>"$tmp/refs"
    offer_refs
    # Tags come with each fetch from a remote.
    list_refs refs/tags >"$tmp/refs"
    seen="$seen$IFS$(git for-each-ref --format='^%(objectname)' refs/remotes)"
    offer_refs
    # shellcheck disable=SC2086
    [ -z "$tips" ] || for base in $(unsent --boundary $tips | sed -n 's/^-//p'); do
        say base "$base" -
    done
}

survey() {
    make_scratch
    exec 3>&1 >/dev/null
    survey_repository
    # A submodule whose working tree was removed leaves its repository behind.
    [ ! -d "$common/modules" ] || for objects in $(find "$common/modules" -type d -name objects -prune); do
        grep -Fxq -- "${objects%/*}" "$scratch/surveyed" || (
            enter "${objects%/*}"
            export GIT_DIR=. GIT_WORK_TREE=.
            open_repository
            # shellcheck disable=SC2046
            [ -z "$(unsent -1 HEAD $(git for-each-ref --format='%(objectname)' refs/heads refs/stash))" ] || say unread - "$PWD"
        )
    done
}

# pack PATH REVISION...: prints a pack. The revisions that start with ^ are the host's, and may be unknown here.
pack() {
    enter "./$1"
    shift
    {
        printf '%s\n' "$@" | pick -v '^\^'
        printf '%s\n' "$@" | sed -n 's/^^//p' | git cat-file --batch-check='^%(objectname)' | pick '^\^'
    } | git pack-objects --quiet --revs --stdout --delta-base-offset
}

# unpack (PATH many|few)...: turns what the host has sent into working trees.
unpack() {
    while [ $# != 0 ]; do
        enter "$top/$1"
        stale=
        [ ! -e .git ] || { stale=yes && rm -rf .git; }
        mv .glovebox-git .git
        git checkout-index --force --index -z --stdin <.git/glovebox/checkout
        : >.git/glovebox/checkout
        # Git trusts no file from the second in which the index was written, and would read them all again.
        [ "$2" = few ] || touch -c -d '1 second' .git/index 2>/dev/null || true
        # The image had an older copy, whose other files are no work either.
        [ -z "$stale" ] || (
            make_scratch
            open_repository
            read_files HEAD
            differences HEAD "$(private write-tree --missing-ok)" >"$own/users-changes"
        )
        shift 2
    done
}

# known PATH: the ref that was checked out at first, and commits that an update need not send.
known() {
    [ -e "./$1/.git" ] || return 0
    enter "./$1"
    own=$(git rev-parse --git-common-dir)/glovebox
    cat "$own/branch" 2>/dev/null || echo
    [ -f "$own/sent" ] || return 0
    git rev-list --ignore-missing -1000 HEAD --stdin -- <"$own/sent"
    tail -n 1000 "$own/sent"
}

# Sets $tree to the merge of two commits, or ends with the reason why there is none.
merge_or_end() {
    status=0
    git merge-tree --write-tree --name-only --no-messages "$1" "$2" >"$tmp/merge" || status=$?
    tree=$(head -n 1 "$tmp/merge")
    case $status in
    0) return ;;
    1) echo conflict && sed 1d "$tmp/merge" | head -n 1000 ;;
    *) echo impossible ;;
    esac
    exit 0
}

# update PATH NAME COMMIT upstream|reviewed: merges a commit of the host, and prints the outcome.
# Both merges are worked out before any file changes: that of the commits, and that of the uncommitted work.
update() {
    make_scratch
    enter "./$1"
    git index-pack --stdin <"$top/.git/glovebox/update" >/dev/null
    rm "$top/.git/glovebox/update"
    open_repository
    git update-ref "refs/remotes/host/$2" "$3"
    [ "$4" = reviewed ] || [ ! -d "$own" ] || echo "$3" >>"$own/sent"
    head=$(git rev-parse --verify HEAD)
    if git merge-base --is-ancestor "$3" "$head"; then
        echo current
        return
    elif is_busy || [ -e "$(git rev-parse --git-path index.lock)" ]; then
        echo busy
        return
    fi
    # With no commit of the agent's in the way, the branch also follows a history that the user has rewritten.
    if git merge-base --is-ancestor "$head" "$3" || { [ "$4" = upstream ] && [ -z "$(unsent -1 "$head")" ] &&
        [ "$(git symbolic-ref -q HEAD || true)" = "$(cat "$own/branch")" ]; }; then
        merged=$3
    else
        merge_or_end "$head" "$3"
        merged=$(git commit-tree --no-gpg-sign -m "Merge the host's $2" -p "$head" -p "$3" "$tree")
    fi
    read_files "$head"
    files=$(private write-tree --missing-ok)
    agents_changes "$head" "$files" >"$tmp/changes"
    work=$(tree_with "$head" "$tmp/changes")
    work=$(mark work "$work" "$head")
    theirs=$(mark update "$merged^{tree}" "$head")
    merge_or_end "$work" "$theirs"
    # The user's own uncommitted changes stay, but for files of which the update has a newer version.
    differences "$work" "$tree" >"$tmp/changes"
    tree=$(tree_with "$files" "$tmp/changes")
    private read-tree -m -u "$files" "$tree"
    differences "$head" "$merged" >"$tmp/changes"
    as_index_info "$tmp/changes" | git update-index --index-info
    git update-ref -m "glovebox: update from $2" HEAD "$merged" "$head"
    git update-index -q --refresh >/dev/null || true
    echo merged
}

enter .
"$@"

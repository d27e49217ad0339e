package dev.glovebox.cli.git;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class WorkReturnTest extends GitFixture {
    private String notes() throws IOException {
        return String.join("\n", bring().notes());
    }

    private String update() throws IOException {
        return String.join("\n", RepositoryUpdate.send(Checkout.find(host), workspace, "id", "fix"));
    }

    @Test
    void commitsAndUncommittedWorkArriveAndNothingElseChanges() throws IOException {
        host("""
                echo mine >mine; echo mine >b; git config gc.auto 1
                printf '#!/bin/sh\\ntouch ran' >.git/hooks/reference-transaction; chmod +x .git/hooks/reference-transaction
                """);
        send();
        guest("commit c; git tag v9; echo x >a; echo new >new; touch .git/index.lock");
        String before = contentOf(host);
        String agents = guest("cksum .git/index .git/HEAD; git for-each-ref");
        assertThat(isHome()).isFalse();
        assertThat(contentOf(host)).isEqualTo(before);

        Homecoming home = bring();
        assertThat(home.branch()).isEqualTo("glovebox/fix");
        assertThat(home.base()).isEqualTo(host("git rev-parse main"));
        assertThat(home.commits()).isEqualTo(2);
        assertThat(home.log().getFirst()).endsWith(" [glovebox] Uncommitted work");
        assertThat(home.files()).containsExactly("a", "c", "new");
        assertThat(home.uncommitted() && home.complete() && isHome()).isTrue();
        assertThat(home.notes()).isEmpty();
        String after = contentOf(host);
        assertThat(after.lines().filter(line -> !line.matches(".*(heads/glovebox|/reftable/|/pack/pack-).*")))
                .containsExactlyElementsOf(before.lines().toList());
        assertThat(guest("cksum .git/index .git/HEAD; git for-each-ref")).isEqualTo(agents);
        assertThat(bring()).isEqualTo(home);
        assertThat(contentOf(host)).isEqualTo(after);

        guest("rm .git/index.lock; git add a new; git commit -qm done");
        assertThat(isHome()).isFalse();
        assertThat(notes()).isEmpty();
        assertThat(host("git log --format=%s main..glovebox/fix")).isEqualTo("done\nc");
        guest("git reset -q --soft HEAD~2; git commit -qm squashed");
        assertThat(notes()).contains("no longer has the history");
        host("git merge -q glovebox/fix; git branch -qd glovebox/fix; git fsck --strict");
        assertThat(isHome()).isTrue();
        assertThat(bring().branch()).isNull();
    }

    @Test
    void aBranchThatTheUserHasMovedOrIsOnStays() throws IOException {
        send();
        guest("commit c");
        bring();
        host("git worktree add -q ../review glovebox/fix");
        guest("commit d");
        assertThat(notes()).contains("is checked out", "glovebox/fix+2");
        host("cd ../review; commit reviewed; cd ../host; git worktree remove ../review");
        guest("commit e");
        Homecoming home = bring();
        assertThat(home.branch()).isEqualTo("glovebox/fix+2");
        assertThat(home.files()).containsExactly("c", "d", "e");
        assertThat(host("git log -1 --format=%s glovebox/fix")).isEqualTo("reviewed");

        assertThat(update()).contains("now has your newer commits of glovebox/fix");
        assertThat(guest("ls")).contains("reviewed", "e");
        assertThat(new WorkReturn(workspace, Checkout.find(host), "another", "fix")
                        .bring(ArrivalLimits.USUAL)
                        .branch())
                .isEqualTo("glovebox/fix+3");
    }

    @Test
    void workAnywhereInTheRepositoryComesHome() throws IOException {
        host("git branch old; commit later");
        send();
        host(
                "git branch -qD old; git commit -q --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now");
        assertThat(isHome()).isTrue();
        guest("git checkout -qb feature/x; commit x; git checkout -q main");
        assertThat(notes()).contains("feature/x is on the branch glovebox/fix.");
        guest("""
                git checkout -q --detach; commit lost; git checkout -q main; echo stashed >a; git stash -q
                git worktree add -q trees/w; echo w >trees/w/w; commit m
                """);
        assertThat(isHome()).isFalse();
        assertThat(bring().complete() && isHome()).isTrue();
        assertThat(host("""
                show() { git show "$(git for-each-ref --format='%(refname)' "refs/heads/glovebox/fix$1"):$2"; }
                show '' m; show +feature-x x; show '+detached-*' lost; show '+stash-*' a; show +worktree-w w
                """)).isEqualTo("m\nx\nlost\nstashed\nw");
    }

    @Test
    @Tag("slow")
    void aRemotesTagsAreNoWorkAndABrokenNestedRepositoryCostsNoOther() throws IOException {
        sh(folder, "new upstream; commit u; git tag -am tag v1");
        send();
        guest("git remote add up ../upstream; git fetch -q up; git rev-parse v1");
        assertThat(isHome()).isTrue();
        guest("echo agent >a; new broken; commit x; rm -r .git/objects/??");
        Homecoming home = bring();
        assertThat(home.files()).containsExactly("a");
        assertThat(home.notes()).singleElement().asString().contains("/broken.");
    }

    @Test
    @Tag("slow")
    void anEditRightAfterTheCheckoutOfManyFilesIsFound() throws IOException {
        host("""
                blob=$(git rev-parse :a); seq 1000 | sed "s/^/100644 $blob\t/" | git update-index --index-info
                git commit -qm many; git checkout -q .
                """);
        send();
        guest("echo x >a");
        assertThat(bring().files()).containsExactly("a");
    }

    @Test
    @Tag("slow")
    void editsThatGitOverlooksComeHomeAndOnesThatItImaginesDoNot() throws IOException {
        host("""
                mkdir out; commit out/f; commit out/g; printf 'x\\r\\n' >run.bat; git add .; commit .gitattributes '*.bat text eol=crlf'
                git sparse-checkout set --cone; git update-index -q --refresh || true
                """);
        send();
        guest("touch run.bat");
        assertThat(isHome()).isTrue();
        guest("mkdir -p out; echo agent | tee out/f >a; git update-index --assume-unchanged a");
        assertThat(bring().files()).containsExactly("a", "out/f");
    }

    @Test
    @Tag("slow")
    void workInASubmoduleThatIsNotCheckedOutIsNamed() throws IOException {
        addSubmodules();
        send();
        guest("git submodule -q absorbgitdirs; cp -a . ../before; git submodule -q deinit -f lib");
        assertThat(isHome()).isTrue();
        guest("touch lib/new");
        assertThat(notes()).contains("guest/lib.");
        sh(folder, "rm -rf guest; mv before guest; cd guest; (cd lib; commit m); git submodule -q deinit -f lib");
        assertThat(notes()).contains("modules/lib.");
        assertThat(isHome()).isFalse();
    }

    @Test
    void anotherProjectGetsNoWorkAndSendsNoUpdate() throws IOException {
        send();
        guest("echo agent >a");
        sh(folder, "new other; commit o");
        host = folder.resolve("other");
        assertThatThrownBy(this::bring).hasMessageContaining("no commit in common");
        assertThatThrownBy(this::update).hasMessageContaining("no commit in common");
    }

    @Test
    @Tag("slow")
    void aHalfDoneRebaseLosesNothing() throws IOException {
        send();
        guest("git checkout -qb side; commit a side; git checkout -q main; commit a main; commit c");
        guest("echo dirty >b; ! git rebase --autostash side");
        assertThat(notes()).contains("middle of a rebase");
        assertThat(host("git show glovebox/fix:a glovebox/fix+autostash:b glovebox/fix+main:c"))
                .contains("<<<<<<<")
                .endsWith("dirty\nc");
    }

    @Test
    void workInSubmodulesGoesToTheirRepositoriesAndOtherRepositoriesAreNamed() throws IOException {
        addSubmodules();
        host("git -C lib config user.name ''");
        send();
        guest("git clone -q ../deep reference; cd lib; commit m; echo agent >deep/d");
        Homecoming home = bring();
        assertThat(home.files()).containsExactly("lib");
        assertThat(String.join("\n", home.notes())).contains("submodule lib.", "submodule lib/deep.");
        assertThat(host("git -C lib/deep show $(git -C lib rev-parse $(git rev-parse glovebox/fix:lib):deep):d"))
                .isEqualTo("agent");
        assertThat(host("git status -s; git -C lib log -1 --format=%an glovebox/fix~1"))
                .isEqualTo("Ada");
        assertThat(home.complete() && isHome()).isTrue();

        guest("git init -q 'new app'; touch 'new app/main'");
        assertThat(bring().complete() || isHome()).isFalse();
        assertThat(notes()).contains("/workspace/new app", "glovebox cp");
        guest("rm -rf 'new app'; rm -r lib/deep/.git/objects");
        assertThat(isHome()).isFalse();
    }

    @Test
    void anIncludedFileNeverComesHome() throws IOException {
        host(
                "commit .gitignore '.env\ndata\n*y'; mkdir conf data; touch conf/new; echo CANARY | tee .env data/x 'conf/[k] y'");
        assertThat(send(".env", "data", "conf")).isEmpty();
        assertThat(guest("cat .env data/x conf/*y; git status -s")).isEqualTo("CANARY\nCANARY\nCANARY\n?? conf/");
        guest("rm .gitignore .git/info/exclude; echo agent >conf/new");
        assertThat(bring().files()).containsExactly(".gitignore", "conf/new");
        guest("commit first; git add -A; git commit -qm all; git rm -q .env; commit last");
        Homecoming home = bring();
        assertThat(home.files()).containsExactly(".gitignore", "conf/new", "first", "last");
        assertThat(home.log().getLast()).endsWith(" first");
        assertThat(home.notes()).anyMatch(note -> note.contains("included file"));
        assertThat(host("git cat-file --batch-all-objects --batch | tr -cd A-Z"))
                .doesNotContain("CANARY");
        assertThat(isHome()).isTrue();
        guest("touch -t 206801010000 data/x");
        assertThat(notes()).contains("guest/data.");
        assertThat(isHome()).isFalse();
    }

    @Test
    void filesThatRunOnTheHostAreNamed() throws IOException {
        host("git config core.hooksPath tools/hooks; git checkout -qb unread; commit .envrc; git checkout -q main");
        host("commit .gitignore .env; echo mine >.env");
        send();
        guest("git merge -q unread; commit .env");
        guest("mkdir -p tools/hooks; touch tools/hooks/post-checkout plain; ln -s ../x out; ln -s ../a tools/near");
        assertThat(notes())
                .contains(".envrc, tools/hooks/post-checkout.", "working tree: out.", "replace yours: .env.");
    }

    @Test
    void anUpdateKeepsTheWorkOrChangesNothing() throws IOException {
        addSubmodules();
        host("echo draft >b; echo mine >mine");
        send();
        assertThat(update()).contains("already");
        guest("commit c; echo uncommitted >a; echo staged >s; git add s");
        host(
                "commit b final; (cd lib; git config user.name B; git config user.email b@example.com; commit m); git commit -qam lib; git checkout -qb unrelated; commit u");
        assertThat(update()).contains("commits of main", "submodule lib");
        assertThat(guest("cat a b c lib/m mine; git status -s"))
                .isEqualTo("uncommitted\nfinal\nc\nm\nmine\n M a\nA  s\n?? mine");
        assertThat(bring().files()).containsExactly("a", "c", "s");

        String state = "git rev-parse HEAD; git status -s; git diff";
        String before = guest(state);
        host("git checkout -q main; commit a clash");
        assertThat(update()).contains("conflict with it in a.", "git merge host/main");
        assertThat(guest(state)).isEqualTo(before);
        assertThat(guest("git show host/main:a")).isEqualTo("clash");
    }

    @Test
    @Tag("slow")
    void anUpdateFollowsARewrittenHistory() throws IOException {
        host("commit c");
        send();
        guest("echo agent >a");
        host("echo amended >c; git commit -qa --amend -m c");
        update();
        assertThat(guest("git rev-parse HEAD; cat a c")).isEqualTo(host("git rev-parse HEAD") + "\nagent\namended");
    }
}

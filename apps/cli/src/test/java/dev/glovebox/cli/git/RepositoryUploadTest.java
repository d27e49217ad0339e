package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.cli.archive.CopyRecord;
import dev.glovebox.cli.archive.GitIgnores;
import dev.glovebox.cli.archive.Overwrites;
import dev.glovebox.cli.archive.TarPacker;
import dev.glovebox.cli.archive.TarUnpacker;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class RepositoryUploadTest extends GitFixture {
    private static final String STATE = """
            git --no-optional-locks status --porcelain --branch; git diff-index -p --cached HEAD
            git -c diff.autoRefreshIndex=false diff; git log --format='%H %s' --branches --tags HEAD
            """;

    private void assertSameAndNoWork() throws IOException {
        assertThat(guest(STATE)).isEqualTo(host(STATE));
        guest("git fsck --no-dangling");
        assertThat(isHome()).isTrue();
        assertThat(bring().branch()).isNull();
    }

    @Test
    void everyKindOfChangeGoesInAndIsNotWork() throws IOException {
        host("""
                mkdir -p dir sub/empty; commit dir/f; commit gone; commit 'é "q"'; commit tool; commit grows
                commit "$(printf 'latin\\351')"; git tag -am tag v1; git branch other HEAD~1
                echo staged >a; git add a; echo unstaged >>a; git mv b moved; rm gone; chmod +x tool; echo x >'é "q"'
                rm -r dir grows; echo file >dir; mkdir grows; echo f >grows/f; ln -s a link; touch new later; git add -N later
                """);
        String before = contentOf(host);
        host = host.resolve("sub/empty");
        assertThat(Checkout.find(host).prefix()).isEqualTo("sub/empty/");
        assertThat(send()).isEmpty();
        host = Checkout.find(host).root();
        assertSameAndNoWork();
        assertThat(guest("ls -d sub/empty; git config user.name; git describe")).isEqualTo("sub/empty\nAda\nv1");
        assertThat(contentOf(host)).isEqualTo(before);
    }

    @Test
    void secretsStayOutAndNothingConfiguredRuns() throws IOException {
        host("""
                commit .gitignore .env; commit .gitattributes 'a filter=spy'; echo CANARY >.env
                echo CANARY-stash >b; git stash -q; commit oops CANARY-reset; git reset -q --hard HEAD~1
                git worktree add -q --detach ../other; (cd ../other; commit c CANARY-worktree)
                commit local; git update-index --skip-worktree local; echo CANARY >local
                git remote add origin https://me:CANARY@git.example.com/app.git?token=CANARY
                git remote add ssh ssh://git:CANARY@git.example.com/app.git; git config branch.main.remote http://CANARY@a.test
                git config http.extraHeader CANARY; git config url.https://CANARY@a.test.insteadOf x; git config alias.x CANARY
                echo CANARY >.git/hooks/pre-commit; echo CANARY >../private; ln -sf ../../../private .git/info/exclude
                for key in core.fsmonitor filter.spy.clean; do git config $key 'touch ../ran; cat'; done; touch -t 200001010000 a
                printf '#!/bin/sh\\ntouch ../ran' >.git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
                """);
        assertThat(send()).contains("--include .env", "filter spy");
        assertThat(folder.resolve("ran")).doesNotExist();
        assertThat(guest("grep -r CANARY .; git cat-file --batch-all-objects --batch | grep -a CANARY; ls .git/hooks"
                        .replace(";", " || true;")))
                .isEmpty();
        assertThat(guest("git status -s; cat local; git remote get-url origin; git remote get-url ssh"))
                .isEqualTo("local\nhttps://git.example.com/app.git\nssh://git@git.example.com/app.git");
        host("git status");
        assertThat(folder.resolve("ran")).as("what plain git does").exists();
    }

    @Test
    void aDetachedWorktreeWithSubmodulesGoesIn() throws IOException {
        addSubmodules();
        host("""
                git submodule -q add ../deep unused; git commit -qm unused; git worktree add -q --detach ../tree
                cd ../tree; git submodule -q update --init --recursive lib; echo dirty >lib/deep/d; touch lib/new
                """);
        host = folder.resolve("tree");
        send();
        assertSameAndNoWork();
        String submodules = "git submodule status --recursive; git -C lib status -s; cat lib/deep/d; ls unused";
        assertThat(guest(submodules)).isEqualTo(host(submodules));
    }

    @Test
    @Tag("slow")
    void unusualRepositoriesWork() throws IOException {
        host("mkdir in out; commit in/f; commit out/f; commit a 2; git config uploadpack.allowFilter true");
        for (String make : new String[] {
            "git clone -q --depth 1 file://$PWD/host odd",
            "git clone -q --shared host odd; cd odd; git update-index --split-index --untracked-cache",
            "git clone -q --sparse --filter=blob:none file://$PWD/host odd; cd odd; git sparse-checkout set --sparse-index in",
            "git clone -q --filter=tree:0 file://$PWD/host odd",
            "git clone -q --bare host bare; git -C bare worktree add -q ../odd",
            "new odd --object-format=sha256; commit a"
        }) {
            sh(folder, "rm -rf odd guest; mkdir guest; " + make);
            host = folder.resolve("odd");
            host("git config user.name ''; echo mine >mine");
            assertThat(send()).as(make).contains("placeholder");
            assertThat(guest("git status -s; ls")).as(make).isEqualTo(host("git status -s; ls"));
            guest("commit c; echo d >d");
            assertThat(bring().files()).as(make).containsExactly("c", "d");
            assertThat(host("git log -1 --format=%an glovebox/fix~1")).isEqualTo("Glovebox agent");
        }
    }

    @Test
    @Tag("slow")
    void aMergeCanBeFinishedInTheSandbox() throws IOException {
        host("git checkout -qb side; commit a side; commit c; git checkout -q main; commit a main; ! git merge side");
        send();
        assertSameAndNoWork();
        guest("echo both >a");
        assertThat(bring().files()).isNotEmpty();
        assertThat(host("git show glovebox/fix:a glovebox/fix:c; git rev-parse glovebox/fix^2"))
                .isEqualTo("both\nc\n" + host("git rev-parse side"));
    }

    @Test
    void whatCannotWorkSaysWhatToDo() throws IOException {
        assertThatThrownBy(() -> Checkout.find(folder)).hasMessageContaining("git init");
        sh(folder, "git init -q empty; mkdir moved; echo 'gitdir: /nowhere' >moved/.git");
        assertThatThrownBy(() -> Checkout.find(folder.resolve("empty"))).hasMessageContaining("--allow-empty");
        assertThatThrownBy(() -> Checkout.find(folder.resolve("moved"))).hasMessageContaining("worktree repair");
        assertThatThrownBy(() -> send("nothing")).hasMessageContaining("there is no");
        assertThatThrownBy(() -> send("../empty")).hasMessageContaining("glovebox cp");
        assertThatThrownBy(() -> send(".git/config")).hasMessageContaining("glovebox cp");
        host("git branch glovebox/taken; git branch glovebox/deep/er");
        Checkout checkout = Checkout.find(host);
        checkout.checkName("take");
        for (String name : new String[] {"taken", "Taken", "deep", "a..b", "a.lock"}) {
            assertThatThrownBy(() -> checkout.checkName(name)).hasMessageContaining("another --name");
        }
        host("commit c; ! git rebase --exec false HEAD~1");
        assertThatThrownBy(this::send).hasMessageContaining("git rebase");
    }

    @Test
    void lfsFilesGoInAsPointersUnlessIncluded() throws IOException {
        host("""
                commit .gitattributes '*.bin filter=lfs'
                for f in x y; do commit $f.bin 'version https://git-lfs.example.com'; echo content >$f.bin; done
                """);
        assertThat(send("y.bin")).contains("filter lfs", "x.bin").doesNotContain("y.bin");
        assertThat(guest("git status -s; cat x.bin y.bin")).isEqualTo("version https://git-lfs.example.com\ncontent");
        assertThat(isHome()).isTrue();
        guest("echo blob >z.bin; git add -A; git commit -qm z");
        Homecoming home = bring();
        assertThat(home.files()).containsExactly("z.bin");
        assertThat(home.notes()).singleElement().asString().contains("LFS", "z.bin");
    }

    @Test
    void aLinkOrAGitFileLeadsToNothingPrivate() throws IOException {
        host("""
                (new ../private; commit f CANARY); mkdir dir sub; commit dir/f; rm -r dir; ln -s ../private dir
                git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; echo 'gitdir: ../../private/.git' >sub/.git
                """);
        send();
        assertThat(folder.resolve("sent.tar")).content(ISO_8859_1).doesNotContain("CANARY");
        copyIn();
        assertThat(folder.resolve("guest/sub/.git")).isRegularFile();
    }

    @Test
    @Tag("slow")
    void anOlderCopyInTheImageIsNotWork() throws IOException {
        guest("new .; commit old; commit a older");
        send();
        assertThat(guest("git rev-parse HEAD; cat a")).isEqualTo(host("git rev-parse HEAD; cat a"));
        assertThat(isHome()).isTrue();
    }

    @Test
    void aCopyOfAWorktreeOrOfSubmodulesWorksAndComesOutHarmlessly() throws IOException {
        addSubmodules();
        host("git worktree add -q ../tree; cd ../tree; git submodule -q update --init --recursive; echo 2 >lib/l");
        for (String name : new String[] {"host", "host/lib", "tree"}) {
            host = folder.resolve(name);
            copyIn();
            String state = STATE + "git submodule status --recursive";
            assertThat(guest(state)).as(name).isEqualTo(host(state));
        }
        String repository = contentOf(folder.resolve("host"));
        String links = host("cat .git lib/.git lib/deep/.git");
        guest("commit a agent; tar cf ../out.tar .");
        try (InputStream tar = Files.newInputStream(folder.resolve("out.tar"))) {
            new TarUnpacker(tar, 1 << 30, 1000, new Overwrites(CopyRecord.none(), true)).unpackInto(host);
        }
        assertThat(host("cat .git lib/.git lib/deep/.git a")).isEqualTo(links + "\nagent");
        assertThat(contentOf(folder.resolve("host"))).isEqualTo(repository);
    }

    private void copyIn() throws IOException {
        sh(folder, "rm -rf guest; mkdir guest");
        try (var filter = new LinkedRepositories(host, new GitIgnores(host))) {
            workspace.extract(out -> TarPacker.packContent(host, filter, out));
        }
    }
}

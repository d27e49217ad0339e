package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.cli.archive.HostGit;
import dev.glovebox.client.Content;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class HostileWorkTest extends GitFixture {
    private static final ArrivalLimits SMALL =
            new ArrivalLimits(1 << 20, 100, 1 << 20, 3 << 20, 1000, Duration.ofMinutes(10));

    /** Puts a tree on a branch of the guest, which no checkout has to hold. */
    private static final String TREES = """
            blob() { git hash-object -w --stdin; }
            tree() { printf '%b\\n' "$@" | git mktree; }
            offer() { git update-ref refs/heads/work "$(git commit-tree -m work -p main "$1")"; }
            x=$(echo x | blob); dir=$(tree "100644 blob $x\\tf")
            """;

    private void assertRefused(Workspace source, ArrivalLimits limits, String why) throws IOException {
        String before = contentOf(host);
        assertThatThrownBy(() -> returnFrom(source).bring(limits))
                .hasMessageContaining(why)
                .hasMessageContaining("Nothing was fetched");
        assertThat(contentOf(host)).isEqualTo(before);
    }

    private void assertRefused(String script, String why) throws IOException {
        guest(TREES + script);
        assertRefused(workspace, SMALL, why);
    }

    /** A guest that gives its own answer to one action. */
    private Workspace lying(String action, Content answer) {
        return new Workspace() {
            @Override
            public void extract(Content tar) throws IOException {
                workspace.extract(tar);
            }

            @Override
            public int run(List<String> argv, OutputStream stdout, OutputStream stderr) throws IOException {
                if (!argv.contains(action)) {
                    return workspace.run(argv, stdout, stderr);
                }
                answer.writeTo(stdout);
                return 0;
            }
        };
    }

    private Workspace sendingPackOf(String objects) throws IOException {
        guest("(" + objects + ") | git pack-objects -q --stdout >../made.pack");
        return lying("pack", out -> Files.copy(folder.resolve("made.pack"), out));
    }

    @Test
    void treesThatWouldHarmACheckoutAreRefused() throws IOException {
        send();
        assertRefused("offer $(tree \"40000 tree $dir\\t.GIT\")", "hasDotgit");
        assertRefused("offer $(tree \"40000 tree $dir\\t..\")", "hasDotdot");
        assertRefused("offer $(tree \"120000 blob $x\\t.gitmodules\")", "gitmodulesSymlink");
        assertRefused("""
                offer $(tree "100644 blob $(printf '[submodule "a"]\\nurl = -x\\n' | blob)\\t.gitmodules")
                """, "gitmodulesUrl");
        assertRefused("offer $(tree \"120000 blob $x\\td\" \"40000 tree $dir\\td\")", "duplicateEntries");
        assertRefused(
                "offer $(tree \"120000 blob $x\\tDD\" \"100644 blob $x\\tDd\" \"40000 tree $dir\\tdd\")",
                "a link and a folder");
        assertRefused("""
                for i in $(seq 12); do dir=$(tree "40000 tree $dir\\ta" "40000 tree $dir\\tb"); done; offer $dir
                """, "1000 paths");
        assertRefused("""
                x=$(head -c 1000000 /dev/zero | blob); offer $(for f in a b c d; do printf "100644 blob $x\\t$f\\n"; done | git mktree)
                """, "of new files");
        guest(TREES + "head -c 1000000 /dev/zero >f; git add f; offer $(git write-tree); git reset -q --hard");
        returnFrom(workspace).bring(SMALL);
        assertRefused("""
                x=$(git rev-parse work:f); offer $(for f in a b c d e; do printf "100644 blob $x\\t$f\\n"; done | git mktree)
                """, "of new files");
        guest(TREES + "offer $dir");
        assertThat(returnFrom(workspace).bring(SMALL).files()).contains("f");
    }

    @Test
    void tooMuchIsRefusedBeforeGitReadsIt() throws IOException {
        send();
        assertRefused("head -c 2000000 /dev/zero >big", "a file of more than");
        assertRefused("rm big; for i in 1 2 3 4; do { echo $i; head -c 1000000 /dev/zero; } >f$i; done", "unpacks to");
        assertRefused("rm f?; for i in $(seq 101); do echo $i >f$i; done", "100 objects");
        Content endless = out -> {
            while (true) {
                out.write(new byte[8192]);
            }
        };
        assertRefused(lying("pack", endless), SMALL, "sent more than");
        assertRefused(lying("survey", endless), SMALL, "sent more than");
        HostGit late = HostGit.in(host).until(Instant.now());
        assertThatThrownBy(() -> late.talk((out, _) -> out.read(), "cat-file", "--batch"))
                .hasMessageContaining("too long");
    }

    @Test
    void aDamagedRepositoryOrPackLeavesNothing() throws IOException {
        send();
        guest("commit c");
        assertRefused(lying("pack", out -> out.write("PACK".getBytes(UTF_8))), SMALL, "damaged pack");
        assertRefused(sendingPackOf("git rev-parse HEAD HEAD^{tree}"), SMALL, "git's checks");
        assertRefused(sendingPackOf("git rev-parse HEAD:c"), SMALL, "did not send");
        assertRefused(lying("survey", out -> out.write("tip\t--all\tHEAD\t.\n".getBytes(UTF_8))), SMALL, "no sense");

        String junk = guest("echo junk | git hash-object -w --stdin");
        returnFrom(sendingPackOf("git rev-parse HEAD HEAD^{tree} HEAD:c " + junk))
                .bring(SMALL);
        host("git cat-file -e glovebox/fix:c; ! git cat-file -e " + junk);

        assertRefused("rm -rf .git/objects/??", "git failed in the sandbox");
        assertThat(isHome()).isFalse();
    }

    @Test
    void aGuestsPathOrLabelIsOnlyAName() throws IOException {
        send();
        sh(folder, "new other; commit o");
        String id = guest("commit c; git rev-parse HEAD");
        String other = guest("git commit-tree -m other HEAD^{tree}");
        guest("git branch other " + other);
        String before = contentOf(folder.resolve("other"));
        String survey =
                "tip\t%s\tHEAD\t../other\ntip\t%s\tHEAD\t.\ntip\t%s\t../../main\033\t.\n".formatted(id, id, other);
        Homecoming home = returnFrom(lying("survey", out -> out.write(survey.getBytes(UTF_8))))
                .bring(SMALL);
        assertThat(home.complete()).isFalse();
        assertThat(String.join("", home.notes())).doesNotContain("\033");
        assertThat(host("git branch --format='%(refname:short)'")).isEqualTo("glovebox/fix\nglovebox/fix+-main-\nmain");
        assertThat(contentOf(folder.resolve("other"))).isEqualTo(before);
    }

    @Test
    void oldHistoryIsNotJudged() throws IOException {
        host("""
                bad=$(printf 'tree %s\\nparent %s\\nauthor nobody\\ncommitter nobody\\n\\nold\\n' $(git rev-parse HEAD^{tree} HEAD) |
                    git hash-object -t commit -w --literally --stdin)
                git reset -q $bad; commit c; ! git fsck
                """);
        send();
        guest("commit d");
        assertThat(returnFrom(sendingPackOf("git rev-list --objects HEAD"))
                        .bring(SMALL)
                        .files())
                .containsExactly("d");
    }
}

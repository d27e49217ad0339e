package dev.glovebox.runtime.internal.diff;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Layers are made by GNU tar, and patches applied by git. */
class DiffTest {
    @TempDir
    Path folder;

    private Layers layers;

    @BeforeEach
    void makeImage() throws Exception {
        layers = new Layers(folder);
        sh(
                "mkdir -p image/etc image/var/log/old; echo one >image/etc/a; echo two >image/etc/b; : >image/var/log/old/x");
    }

    @Test
    void comparesALayerWithTheImageByContentModeAndOwner() throws Exception {
        Path layer = layer("new", """
                mkdir -p etc var/log; cp ../image/etc/b etc/; echo ONE >etc/a; touch -r ../image/etc/a etc/a
                touch etc/.wh.never-there var/log/.wh..wh..opq var/log/new
                """);

        assertThat(changes(null, layer))
                .containsExactly(
                        "CHANGED /etc/a", "ADDED /var/log/new", "REMOVED /var/log/old", "REMOVED /var/log/old/x");
        sh("tar -C new --owner=7 --group=0 --no-recursion -cf owned.tar etc etc/b");
        assertThat(changes(null, folder.resolve("owned.tar"))).containsExactly("CHANGED /etc", "CHANGED /etc/b");
    }

    @Test
    void seesTheImageAgainWhereOnlyTheOlderLayerHidIt() throws Exception {
        Path older = layer("old", "mkdir etc; echo mine >etc/a; echo same >etc/c; touch .wh.var");
        Path newer = layer("new", "mkdir etc; echo same >etc/c; chmod 600 etc/c");

        assertThat(changes(older, newer))
                .containsExactly(
                        "CHANGED /etc/a",
                        "CHANGED /etc/c",
                        "ADDED /var",
                        "ADDED /var/log",
                        "ADDED /var/log/old",
                        "ADDED /var/log/old/x");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gnu", "posix"})
    void keepsApartLongNamesThatDifferOnlyInBytesThatAreNotText(String format) throws Exception {
        sh("mkdir l; cd l; n=$(printf %0120d 0); touch $n$'\\xfe' $n$'\\xff'; tar --format=" + format
                + " -cf ../l.tar *");

        assertThat(changes(null, folder.resolve("l.tar"))).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "tar -cf ../l.tar f; truncate -s 600 ../l.tar",
                "tar -cPf ../l.tar --transform s,f,../f, f",
                "ln -s .. s; tar -cf ../l.tar --transform s,^f,s/f, s f",
                "tar -cf ../l.tar --hard-dereference f f",
                "seq 1000 >../l.tar"
            })
    void refusesAMalformedLayer(String recipe) throws Exception {
        sh("mkdir l; cd l; seq 500 >f; " + recipe);

        assertThatThrownBy(() -> changes(null, folder.resolve("l.tar")))
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.SNAPSHOT_DAMAGED));
    }

    @Test
    void gitTurnsTheOlderFolderIntoTheNewer() throws Exception {
        Path older = layer("old", """
                mkdir -p w/dir-to-file w/gone/deep; cd w; seq 100 >text; printf 'no end' >open; printf 'a\\r\\nb\\r\\n' >crlf
                printf '\\0\\1' >binary; printf '\\0' >binary-gone; touch mode empty-gone dir-to-file/f gone/deep/f emptied
                echo x | tee emptied file-to-link file-to-dir; ln -s text link; ln -s text link-to-file; ln -s gone link-to-dir
                seq 100000 >shuffled; mkdir dir-to-link; echo x | tee dir-to-link/text 'gone "q"' 'edited é ' gains-end
                printf x >gains-end; touch 'mode é' 'empty gone' filled; printf '\\0' >binary-mode; printf 'a\\n' >to-crlf
                """);
        Path newer = layer("new", """
                mkdir -p w/file-to-dir w/link-to-dir w/new/deep; cd w; seq 100 | sed 's/^50$/fifty/' >text; printf 'still none' >open
                printf 'a\\r\\nc\\r\\n' >crlf; seq 9999 | gzip >binary; touch mode empty emptied; chmod +x mode
                echo y | tee dir-to-file link-to-file file-to-dir/f link-to-dir/f new/deep/f 'a b' 'q"\\' $'line\\nfeed' $'caf\\xc3\\xa9' $'\\xff' ./-
                ln -s open link; ln -s ../elsewhere file-to-link; ln -s $'\\e[2J' odd-link; ln text hard; seq 1000000 >large
                printf 'red \\e[31m\\n' >escape; printf -- '--- a/x\\n+++ b/x\\n@@ -1 +1 @@\\n' >looks-like-a-patch
                seq 100000 | sed '0~2s/$/x/' >shuffled; ln -s . dir-to-link; echo x | tee 'edited é ' gains-end filled
                echo y >>'edited é '; touch 'mode é' 'empty é'; printf '\\0' >binary-mode; chmod +x 'mode é' binary-mode
                printf 'a\\r\\n' >to-crlf
                """);

        String patch = patch(older, newer);

        assertThat(patch).contains("-50\n+fifty\n").doesNotContain("\u001b", "# ");
        assertThat(sh("""
                cp -a old/w copy; cd copy; git apply --whitespace=nowarn ../patch
                diff -r --no-dereference . ../new/w; find . -type f -perm -100 | LC_ALL=C sort
                """)).isEqualTo("./binary-mode\n./mode\n./mode é\n");
    }

    @Test
    void listsWhatGitCannotApplyAboveThePatch() throws Exception {
        Path older = layer("old", "mkdir w; echo 1 >w/f");
        Path newer = layer("new", """
                mkdir -p w/.git w/empty w2; echo 2 >w/f; chmod u+s w/f; touch w/.git/config w/'.GIT ' w2/$'x\\ny'
                ln -s x w/.gitmodules; mkfifo w/pipe
                """);

        assertThat(patch(older, newer).lines().filter(line -> line.startsWith("#   ")))
                .containsExactly(
                        "#   added \"/w2/x\\012y\"",
                        "#   added \"/w/.GIT \"",
                        "#   added /w/.git/config",
                        "#   added /w/.gitmodules",
                        "#   added /w/empty",
                        "#   changed /w/f",
                        "#   added /w/pipe");
        assertThat(sh("cd old/w; git apply ../../patch; ls -A; cat f")).isEqualTo("f\n2\n");
    }

    @Test
    void sumsUpManyChangesByFolderAndStillNamesALoneOne() throws Exception {
        Path older = layer("old", "mkdir -p w/.git home; touch w/.git/{index,gone}");
        Path newer = layer("new", """
                mkdir -p w/.git/objects/{1..40} home/.cache/pip/{1..40}; echo 2 >w/.git/index
                touch w/.git/objects/{1..40}/x home/.cache/pip/{1..40}/{a,b} home/.profile
                """);

        assertThat(patch(older, newer)).isEqualTo("""
                # This patch changes 0 files in /w/.
                # Left out because they lie outside that folder. Copy them out with cp:
                #   80 added in /home/.cache/pip/
                #   added /home/.profile
                # Left out in whole or in part because git cannot apply them. Copy them out with cp:
                #   40 added, 1 changed, 1 removed in /w/.git/
                """);
        assertThat(sh("cd old/w; git apply --allow-empty ../../patch; ls -A")).isEqualTo(".git\n");
        assertThat(patch(newer, newer)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/w//", "/etc/../w/.", "/../w", "/link", "/deep/link/..", "/in-image"})
    void findsTheWorkingDirectoryAsTheKernelDoes(String workdir) throws Exception {
        sh("ln -s link image/in-image");
        String both = "mkdir -p w/sub deep; ln -s /w link; ln -s ../w/sub deep/link";
        Diff diff = layers.diff(layer("old", both), layer("new", both + "; touch w/f w/g"), workdir, "f");

        assertThat(layers.patch(diff, false)).startsWith("diff --git a/f b/f\n").doesNotContain("b/g");
    }

    @Test
    void takesOnlyThePathsThatAreAskedFor() throws Exception {
        Path older = layer("old", "mkdir -p w/src/deep w/src2 tmp");
        Path newer =
                layer("new", "mkdir -p w/src/deep w/src2 tmp; touch w/src/{a.c,deep/b.c,'[id].ts'} w/src2/c tmp/t.c");

        assertThat(changes(older, newer, "./src/", ":!src/deep", "../tmp"))
                .containsExactly("ADDED /tmp/t.c", "ADDED /w/src/[id].ts", "ADDED /w/src/a.c");
        assertThat(changes(older, newer, "*.c")).containsExactly("ADDED /w/src/a.c", "ADDED /w/src/deep/b.c");
        assertThat(changes(older, newer, "/w/src/[id].ts", "sr?2"))
                .containsExactly("ADDED /w/src/[id].ts", "ADDED /w/src2/c");
        assertThat(changes(older, newer, ":!.")).containsExactly("ADDED /tmp/t.c");
        assertThat(changes(older, newer, "/")).hasSize(5);
        assertThatThrownBy(() -> changes(older, newer, "")).hasMessageContaining("path is empty");
    }

    @Test
    void refusesAPatchThatIsTooLargeBeforeItWritesAny() throws Exception {
        Path layer = layer("new", "mkdir w; truncate -s 8M w/f; for i in {1..128}; do ln w/f w/$i; done");
        var out = new ByteArrayOutputStream();

        assertThatThrownBy(() -> layers.diff(null, layer, "/w").patch(false, out))
                .hasMessageContaining("1GiB at most");
        assertThat(out.size()).isZero();
    }

    private List<String> changes(Path older, Path newer, String... filters) {
        return layers.diff(older, newer, "/w", filters).changes().stream()
                .map(change -> change.kind() + " " + change.path())
                .toList();
    }

    private String patch(Path older, Path newer) throws IOException {
        return layers.patch(layers.diff(older, newer, "/w/"), false);
    }

    private Path layer(String name, String script) throws Exception {
        return layers.layer(name, script);
    }

    private String sh(String script) throws Exception {
        return layers.sh(script);
    }
}

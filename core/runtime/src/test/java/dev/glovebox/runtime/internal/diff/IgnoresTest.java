package dev.glovebox.runtime.internal.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.support.CopyOrigin;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A patch holds the files that git itself would add. */
class IgnoresTest {
    private static final String[] PIECES =
            "a b c A ab a b / / / * * * /**/ ? ? [ab] [!a] [^b] [a-c] [c-a] []a] [a-] [[:upper:]] [[:no:]] [[:a] [a/] [ ] \\ \\a \\* \\/ ! # - \303 \303\251"
                    .split(" ", -1);

    private Layers layers;

    @BeforeEach
    void start(@TempDir Path folder) {
        layers = new Layers(folder);
    }

    private String patch(Path older, Path newer, String workdir) throws Exception {
        return layers.patch(layers.diff(older, newer, workdir), false);
    }

    private List<String> patched(Path older, Path newer, String workdir) throws Exception {
        patch(older, newer, workdir);
        return names("git apply --numstat -z patch | cut -z -f3-");
    }

    private List<String> names(String command) throws Exception {
        return layers.sh(command + " | tr '\\0' '\\n'").lines().toList();
    }

    private void assertPatchHoldsWhatGitSees(Path layer) throws Exception {
        assertThat(patched(null, layer, "/w"))
                .containsExactlyInAnyOrderElementsOf(
                        names("git -C new/w ls-files -z -co --exclude-standard 2>/dev/null"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void readsRulesAsGitDoes(boolean foldsCase) throws Exception {
        Path layer = layers.layer("new", """
                git init -q w; cd w; git config core.ignorecase %s; mkdir -p build/keep src/build docs/a/b lib/x link wide
                printf '\\xef\\xbb\\xbf*.log\\r\\n!kept.log\\r\\n# note\\r\\n\\\\#hash\\n\\\\!bang\\nspaces  \\nspace\\\\ \\n tab\\t\\n' >.gitignore
                printf '/build/\\n!build/keep\\ndocs/**/*.pdf\\nlib/**\\n!lib/*.c\\nonly-folder/\\ncaf?\\nna??ve\\nnul\\0x\\n!back\\nlast\\r' >>.gitignore
                printf '!*.log\\n/here\\n' >src/.gitignore; printf 'secret\\nback\\n' >.git/info/exclude
                echo '*' >all; ln -s ../all link/.gitignore; iconv -t UTF-16 <<<'f' >wide/.gitignore
                touch a.log B.LOG kept.log '# note' '#hash' '!bang' spaces 'space ' space tab $' tab\\t' build/keep/f src/build/f \\
                    src/a.log src/here here docs/{,a/,a/b/}x.{pdf,md} lib/a.{c,o} lib/x/b.c only-folder $'caf\\xc3\\xa9' \\
                    $'na\\xc3\\xafve' nul last secret back link/f wide/f
                """.formatted(foldsCase));

        assertPatchHoldsWhatGitSees(layer);
    }

    @Test
    void agreesWithGitOnRandomRules() throws Exception {
        var random = new Random(Long.getLong("glovebox.test.seed", 1));
        int count = Integer.getInteger("glovebox.test.rules", 150);
        for (int i = 0; i < count; i++) {
            var rules = new StringBuilder();
            for (int line = 0; line < 4; line++) {
                var rule = new StringBuilder(List.of("", "", "", "!", "**/").get(random.nextInt(5)));
                random.ints(1 + random.nextInt(3), 0, PIECES.length).forEach(piece -> rule.append(PIECES[piece]));
                // Releases of git differ on two stars that follow a letter.
                rules.append(rule.toString().replaceAll("(?<=[^/*!])\\*+", "*"))
                        .append(List.of("\n", "\n", "/\n", "/**\n", " \r\n").get(random.nextInt(5)));
            }
            Path own = Files.createDirectories(layers.folder().resolve("new/w/" + i));
            Files.writeString(own.resolve(".gitignore"), rules, ISO_8859_1);
        }
        Path layer = layers.layer("new", """
                git init -q w; cd w; printf '%s\\n' */ | sed 's,.*,&a/b &ab,' | xargs mkdir -p
                for d in */; do for f in b c A ba - ] '*' $'\\xc3\\xa9' a/{a,c,ab} a/b/{a,b} ab/c; do : >"$d$f"; done; done
                """);

        assertPatchHoldsWhatGitSees(layer);
    }

    @ParameterizedTest
    @CsvSource({
        "sha1, git update-index --index-version 2",
        "sha1, git add -fN build/planned",
        "sha1, git update-index --index-version 4",
        "sha1, git update-index --split-index",
        "sha256, true"
    })
    void aTrackedFileIsNeverIgnored(String hash, String step) throws Exception {
        Path layer = layers.layer("new", """
                git init -q --object-format=%s w; cd w; printf 'build\\n*.log\\n' >.gitignore; mkdir build
                touch build/{1,22,333,4444,55555,666666,7777777,88888888,planned,other} build/$(printf %%0200d 9) a.log z.log
                git add -f build/[0-9]* z.log; %s
                """.formatted(hash, step));

        assertPatchHoldsWhatGitSees(layer);
        assertThat(patched(null, layer, "/w")).contains("z.log", "build/333").doesNotContain("a.log");
    }

    @Test
    void aSubmoduleHasItsOwnRulesAndIndex() throws Exception {
        Path layer = layers.layer("new", """
                git init -q w; cd w; printf 'vendor\\n*.log\\n' >.gitignore; mkdir .git/modules; git init -q vendor/clone
                git init -q --separate-git-dir .git/modules/m vendor/m; echo 'gitdir: ../../.git/modules/m' >vendor/m/.git
                git update-index --add --cacheinfo 160000,$(printf %040d 1),vendor/m
                cd vendor/m; echo '*.o' >../../.git/modules/m/info/exclude; touch a.log a.o b.o ../clone/f; git add -f b.o
                """);

        assertThat(patched(null, layer, "/w")).containsExactly(".gitignore", "vendor/m/a.log", "vendor/m/b.o");
    }

    @Test
    void aNewRuleHidesNoEditAndTheTopOfThePatchCountsWhatItHides() throws Exception {
        Path older = layers.layer("old", """
                mkdir -p w/sub/out; cd w; echo 1 | tee edited gone sub/out/f was-ignored
                echo out >sub/.gitignore; echo was-ignored >.gitignore
                """);
        Path newer = layers.layer("new", """
                mkdir -p w/deps/{1..30} w/many; cd w; echo 2 | tee edited hidden was-ignored deps/{1..30}/{a,b} many/{1..20}.log
                printf 'edited\\ngone\\nhidden\\ndeps\\n*.log\\n' >.gitignore
                """);

        assertThat(patch(older, newer, "/w")).startsWith("""
                # This patch changes 5 files in /w/.
                # Left out because git ignores them. Ask for them with --ignored:
                #   60 added in /w/deps/
                #   added /w/hidden
                #   20 added in /w/many/
                #   removed /w/sub/out/f
                diff""");
        assertThat(layers.sh("cd old/w; rm -r sub/out was-ignored; git apply ../../patch; ls; cat edited"))
                .isEqualTo("edited\nwas-ignored\n2\n");
        Diff diff = layers.diff(older, newer, "/w");
        assertThat(diff.changes()).anyMatch(change -> change.path().equals("/w/deps/30/b"));
        assertThat(layers.patch(diff, true)).contains("b/hidden", "b/deps/30/b").doesNotContain("#");
    }

    @Test
    void theImagesOwnRulesCount() throws Exception {
        layers.sh("git init -q image/w; cd image/w; echo '*.o' >.gitignore; touch a.o b.o; git add -f a.o");

        assertThat(patched(null, layers.layer("new", "mkdir w; echo 2 | tee w/{a,b,c}.o"), "/w"))
                .containsExactly("a.o");
    }

    @Test
    void inASubfolderOfARepositoryTheRulesAboveCountAndGitAppliesThePatchThere() throws Exception {
        String project = "git init -q r; mkdir -p r/app r/out; printf '/app/*.o\\nout\\n' >r/.gitignore";
        Path older = layers.layer("old", project);
        Path newer = layers.layer("new", project + "; touch r/{app,out}/a.{c,o} r/beside");

        assertThat(patched(older, newer, "/r/out")).containsExactly("out/a.c", "out/a.o");
        assertThat(patch(older, newer, "/r/app")).contains("/r/app/, which is app/ in its repository");
        assertThat(layers.sh("cd old/r/app; git apply ../../../patch; ls")).isEqualTo("a.c\n");
    }

    @Test
    void aRepositoryThatTheGuestMakesAboveTheWorkingDirectoryChangesNothing() throws Exception {
        Path newer = layers.layer("new", "git init -q; echo f >.gitignore; mkdir w; touch w/f");

        assertThat(patched(layers.layer("old", "mkdir w"), newer, "/w")).containsExactly("f");
    }

    @Test
    void theHostsRulesAreWeakerThanTheCopysOwn() throws Exception {
        var rules = new CopyOrigin.Rules("", "app/", "/app/*.o\n");
        var origin = new CopyOrigin("/w", "app/", List.of(rules), List.of("tracked.o"));
        Files.write(layers.folder().resolve("origin"), origin.encode());
        String copy = "cp ../origin .%s; mkdir w; echo '!kept.o' >w/.gitignore".formatted(CopyOrigin.PATH);
        Path newer = layers.layer("new", copy + "; touch w/{tracked,kept,other}.o");

        assertThat(patched(layers.layer("old", copy), newer, "/w")).containsExactly("app/kept.o", "app/tracked.o");
    }

    @Test
    void aPatternThatMakesOtherMatchersBacktrackIsAnswered() throws Exception {
        Path layer = layers.layer(
                "new",
                "mkdir w; printf '*a%.0s' {1..60} >w/.gitignore; echo '*b*' >>w/.gitignore; touch w/$(printf a%.0s {1..250})");

        assertThat(patched(null, layer, "/w")).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "truncate -s 1048577 .gitignore; 1MiB each",
                "mkdir {1..17} && truncate -s 1M {1..17}/.gitignore; 16MiB together",
                "seq 100001 >.gitignore; 100000 ignore rules",
                "printf '[%s*' $(printf '[:%.0s' {1..50000}) >.gitignore; 2 billion steps",
                "git init -q && echo f >.gitignore && printf 'DIRC\\0\\0\\0\\2\\377\\377\\377\\377' >.git/index; index is damaged"
            })
    void refusesHostileFilesAndNamesTheWayAround(String step, String message) throws Exception {
        Diff diff = layers.diff(null, layers.layer("new", "mkdir w; cd w; touch f; " + step), "/w");

        assertThatThrownBy(() -> layers.patch(diff, false)).hasMessageContainingAll(message, "--ignored");
        assertThat(layers.patch(diff, true)).contains("a/f b/f");
    }
}

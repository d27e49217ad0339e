package dev.glovebox.bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** A packed repository of 5,000 made-up source files in 500 folders, the same each time. */
final class SampleRepository {
    private static final int FILES = 5_000;

    /** Sizes are log-normal, as in real projects: half are below this, and a few are a hundred times as large. */
    private static final int MEDIAN_SIZE = 3_000;

    private SampleRepository() {}

    static Path create() throws Exception {
        Path root = BenchHost.newFolder();
        var random = new Random(1);
        List<String> words = Stream.generate(() -> Long.toString(random.nextLong(1L << 40), 36))
                .limit(2_000)
                .toList();
        for (int i = 0; i < FILES; i++) {
            double size = MEDIAN_SIZE * Math.exp(1.2 * random.nextGaussian());
            var text = new StringBuilder();
            while (text.length() < size) {
                // A few words are very common, so that the text compresses about as well as source code does.
                text.append(words.get((int) (words.size() * Math.pow(random.nextDouble(), 8))))
                        .append(random.nextInt(5) == 0 ? ";\n    " : " ");
            }
            Path folder = Files.createDirectories(root.resolve("module" + i / 200 + "/package" + i / 10));
            Files.writeString(folder.resolve("file" + i + ".js"), text);
        }
        BenchHost.time(List.of("sh", "-ec", """
                cd "$0"
                export GIT_CONFIG_GLOBAL=/dev/null
                git init -q -b main && git config user.name Bench && git config user.email bench@example.com
                git add . && git commit -qm Start && git gc -q""", root.toString()));
        return root;
    }
}

package dev.glovebox.cli.git;

import dev.glovebox.api.SafeText;
import dev.glovebox.cli.terminal.Output;
import java.util.Collection;

/** Puts paths and other names, which may be a guest's, into a sentence. */
final class Names {
    private static final int MOST = 5;
    private static final int LONGEST = 120;

    private Names() {}

    static String of(String name) {
        return SafeText.line(Output.shorten(name, LONGEST));
    }

    static String of(Collection<String> names) {
        return Output.firstOf(names, MOST, Names::of);
    }
}

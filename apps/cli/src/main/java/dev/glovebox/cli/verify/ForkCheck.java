package dev.glovebox.cli.verify;

import static dev.glovebox.cli.verify.Check.control;
import static dev.glovebox.cli.verify.Check.require;

import java.io.IOException;
import java.util.List;
import org.apache.commons.io.function.IOSupplier;

/** Checks that two forks of one sandbox share no random bytes, host name or later writes. */
record ForkCheck(ProbeTarget source, IOSupplier<List<ProbeTarget>> twoForks) {
    private static final String RANDOM = "od -An -N16 -tx1 /dev/urandom";
    private static final String FILE = "/var/tmp/verify-fork";

    Check check() {
        return new Check(
                "forks-differ",
                "Forks have their own random bytes, host name and files.",
                "Both have a file that was written before the fork.",
                this::run);
    }

    private void run() throws IOException {
        String before = Canaries.token();
        source.sh("echo \"$1\" >" + FILE, before);
        List<ProbeTarget> forks = twoForks.get();
        List<String> first = probe(forks.getFirst());
        List<String> second = probe(forks.getLast());
        control(first.get(2).equals(before) && second.get(2).equals(before), "a fork lacks its source's file.");
        require(!first.get(0).equals(second.get(0)), "Two forks drew the same random bytes.");
        require(!first.get(1).equals(second.get(1)), "Two forks have the same host name.");
        require(second.size() == 3, "One fork sees what the other wrote.");
    }

    /** Returns random bytes, the host name and the lines of the file, and then appends a line to the file. */
    private static List<String> probe(ProbeTarget fork) throws IOException {
        List<String> lines = fork.sh(RANDOM + " && uname -n && cat \"$1\" && echo after >>\"$1\"", FILE)
                .lines()
                .toList();
        control(lines.size() >= 3, "a fork did not answer in full.");
        return lines;
    }
}

package dev.glovebox.cli.git;

import dev.glovebox.cli.archive.GitIgnores;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One sandbox's branches in one repository. A branch is the sandbox's own for as long as the last entry of its reflog is
 * that sandbox's fetch. Any other is the user's, and is never written.
 */
final class WorkBranches {
    static final String PREFIX = "glovebox/";
    private static final String HEADS = "refs/heads/";

    private final Checkout checkout;
    private final String mark;
    private final List<String> notes;
    private final Map<String, String> tips = new HashMap<>();
    private final Set<String> inUse = new HashSet<>();
    private final Set<String> placed = new HashSet<>();

    WorkBranches(Checkout checkout, String sandboxId, List<String> notes) throws IOException {
        this.checkout = checkout;
        this.mark = "glovebox: fetched from " + sandboxId;
        this.notes = notes;
        String format = "--format=%(objectname) %(refname:lstrip=2) %(if)%(worktreepath)%(then)used%(end)";
        for (String line : checkout.git.list("for-each-ref", format, HEADS)) {
            String[] ref = line.split(" ", -1);
            tips.put(ref[1], ref[0]);
            if (!ref[2].isEmpty()) {
                inUse.add(ref[1]);
            }
        }
        for (Path worktree : worktrees()) {
            // These commands detach HEAD, and return to the branch when they end.
            for (String file : List.of("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")) {
                inUse.add(GitIgnores.text(worktree.resolve(file)).strip().replaceFirst("^" + HEADS, ""));
            }
        }
    }

    /** Whether git, on any file system, could not keep both branches. */
    static boolean clash(String one, String other) {
        String first = one.toLowerCase(Locale.ROOT) + "/";
        String second = other.toLowerCase(Locale.ROOT) + "/";
        return first.startsWith(second) || second.startsWith(first);
    }

    /** The branch for a sandbox's other work. No sandbox's name has a plus. */
    static String beside(String branch, String label) {
        String plain = label.replaceAll("[^A-Za-z0-9_]+", "-");
        return branch + "+" + plain.substring(0, Math.min(plain.length(), 60));
    }

    boolean exists(String branch) {
        return tips.containsKey(branch);
    }

    boolean isOwn(String branch) throws IOException {
        String last = checkout.git.run(
                "log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%H %gs", HEADS + branch, "--");
        return last.equals(tips.get(branch) + " " + mark + "\n");
    }

    /**
     * Puts a commit on a branch, or on the first free one beside it, and gives the branch that has it.
     *
     * @param whole false if the commit may lack work that an earlier fetch brought, which then stays
     */
    String place(String wanted, String commit, boolean whole) throws IOException {
        if (tips.keySet().stream().anyMatch(taken -> clash(taken, PREFIX + "+"))) {
            throw new IOException("The branch glovebox is in the way. Rename it with `git branch -m`, and fetch again");
        }
        for (int number = 1; ; number++) {
            String branch = number == 1 ? wanted : wanted + "+" + number;
            if (!placed.contains(branch) && take(branch, commit, whole)) {
                placed.add(branch);
                if (number > 1) {
                    notes.add("%s %s, so it was left alone and the work is on %s."
                            .formatted(
                                    wanted,
                                    inUse.contains(wanted) ? "is checked out" : "is not as this sandbox left it",
                                    branch));
                }
                return branch;
            }
        }
    }

    private boolean take(String branch, String commit, boolean whole) throws IOException {
        String old = tips.get(branch);
        if (old == null) {
            if (tips.keySet().stream().anyMatch(taken -> clash(taken, branch))) {
                return false;
            }
        } else if (old.equals(commit)
                || (!whole
                        && WorkSummary.isUncommitted(checkout, old)
                        && checkout.commit(old + "^").equals(Optional.of(commit)))) {
            return true;
        } else if (!isOwn(branch)) {
            return contains(old, commit);
        } else if (inUse.contains(branch)) {
            return false;
        } else if (!contains(commit, old) && !(WorkSummary.isUncommitted(checkout, old) && keepsParent(commit, old))) {
            notes.add("The sandbox no longer has the history that %s had. That is still at %s."
                    .formatted(branch, old.substring(0, 12)));
        }
        // With the old value named, git refuses if the user moves the branch at this moment.
        checkout.git.run(
                "update-ref",
                "--no-deref",
                "--create-reflog",
                "-m",
                mark,
                HEADS + branch,
                commit,
                old == null ? "" : old);
        tips.put(branch, commit);
        return true;
    }

    private boolean keepsParent(String commit, String old) throws IOException {
        return checkout.commit(old + "^").isEmpty() || contains(commit, old + "^");
    }

    private boolean contains(String commit, String ancestor) throws IOException {
        return checkout.git.ask("merge-base", "--is-ancestor", ancestor, commit).isPresent();
    }

    private List<Path> worktrees() throws IOException {
        List<Path> all = new ArrayList<>(List.of(checkout.commonFolder));
        Path linked = checkout.commonFolder.resolve("worktrees");
        if (Files.isDirectory(linked)) {
            try (Stream<Path> listing = Files.list(linked)) {
                listing.forEach(all::add);
            }
        }
        return all;
    }
}

package dev.glovebox.cli.git;

import dev.glovebox.cli.archive.HostGit;
import dev.glovebox.cli.archive.TarPacker;
import dev.glovebox.client.Sandbox;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Merges this machine's newer commits into a sandbox's work. Its own commits stay, since they may be home already. */
public final class RepositoryUpdate {
    private final Workspace workspace;
    private final List<String> notes = new ArrayList<>();

    private RepositoryUpdate(Workspace workspace) {
        this.workspace = workspace;
    }

    /** Takes in the branch that the sandbox started from, and the user's commits on its own branch. Gives notes. */
    public static List<String> send(Checkout checkout, Sandbox sandbox, String name) throws IOException {
        return send(checkout, Workspace.of(sandbox), sandbox.info().id(), name);
    }

    static List<String> send(Checkout checkout, Workspace workspace, String id, String name) throws IOException {
        var update = new RepositoryUpdate(workspace);
        update.mergeAll(checkout, id, WorkBranches.PREFIX + name);
        return update.notes.isEmpty() ? List.of("The sandbox has all of your commits already.") : update.notes;
    }

    private void mergeAll(Checkout checkout, String id, String own) throws IOException {
        List<String> known = workspace.ask(List.of("known", Survey.TOP));
        checkout.requireRelated(known);
        var branches = new WorkBranches(checkout, id, notes);
        if (branches.exists(own) && !branches.isOwn(own)) {
            String commit = checkout.commit("refs/heads/" + own).orElseThrow();
            merge(checkout, Survey.TOP, known, own, commit, "reviewed");
        }
        // The guest's word only picks one of the branches, all of which a new sandbox gets.
        String started = known.isEmpty() ? "" : known.getFirst().replaceFirst("^refs/heads/", "");
        boolean exists = branches.exists(HostGit.raw(started));
        String commit =
                checkout.commit(exists ? "refs/heads/" + started : "HEAD").orElseThrow();
        if (merge(checkout, Survey.TOP, known, exists ? started : "HEAD", commit, "upstream")) {
            mergeSubmodules(checkout, "", commit);
        }
    }

    /** Each submodule follows to the commit that its parent now names. */
    private void mergeSubmodules(Checkout parent, String prefix, String commit) throws IOException {
        Map<String, Checkout> submodules = parent.submodules();
        for (Map.Entry<String, Checkout> each : submodules.entrySet()) {
            Optional<String> named = parent.git.ask("rev-parse", "--quiet", "--verify", commit + ":" + each.getKey());
            String path = prefix + each.getKey();
            if (named.isEmpty()) {
                continue;
            }
            List<String> known = workspace.ask(List.of("known", path));
            if (known.isEmpty()) {
                notes.add("The submodule %s is not checked out in the sandbox. A new sandbox would have it."
                        .formatted(Names.of(path)));
            } else if (each.getValue().commitsAmong(List.of(named.get())).isEmpty()) {
                notes.add("The submodule %s is behind here. Run `git submodule update --recursive`, and update again."
                        .formatted(Names.of(path)));
            } else if (merge(each.getValue(), path, known, "HEAD", named.get(), "upstream")) {
                mergeSubmodules(each.getValue(), path + "/", named.get());
            }
        }
    }

    /** False if the guest's repository had to stay as it was. */
    private boolean merge(Checkout checkout, String path, List<String> known, String source, String commit, String kind)
            throws IOException {
        List<String> revisions = new ArrayList<>(List.of(commit));
        checkout.commitsAmong(
                        known.stream().filter(Survey.ID.asMatchPredicate()).toList())
                .forEach(id -> revisions.add("^" + id));
        try (Scratch scratch = Scratch.create()) {
            Path pack = scratch.folder().resolve("pack");
            String missing = "--missing=" + (checkout.settings.isPartialClone() ? "allow-any" : "error");
            checkout.git.save(revisions, pack, "pack-objects", "--quiet", "--revs", "--stdout", missing);
            workspace.extract(
                    out -> TarPacker.packEach(Map.of(".git/glovebox/update", pack), TarPacker.EVERYTHING, out));
        }
        List<String> answer = workspace.ask(List.of("update", path, source, commit, kind));
        String what = path.equals(Survey.TOP) ? Names.of(source) : "the submodule " + Names.of(path);
        String outcome = answer.isEmpty() ? "" : answer.getFirst();
        if (outcome.equals("merged")) {
            notes.add("The sandbox now has your newer commits of " + what + ".");
        } else if (!outcome.equals("current")) {
            notes.add(
                    "Your newer commits of %s were not merged, because %s. The work is as it was, and the agent can run: git merge host/%s"
                            .formatted(
                                    what,
                                    switch (outcome) {
                                        case "conflict" ->
                                            "they conflict with it in " + Names.of(answer.subList(1, answer.size()));
                                        case "busy" ->
                                            "a rebase, a merge or an index.lock in the sandbox is in the way";
                                        default -> "the two share no history, or the sandbox's git is older than 2.38";
                                    },
                                    Names.of(source)));
            return false;
        }
        return true;
    }
}

package dev.glovebox.cli.git;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.policy.Policy;
import java.io.IOException;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.io.function.IOFunction;
import org.jspecify.annotations.Nullable;

/** Brings a sandbox's work home, as the branch {@code glovebox/NAME} of the checkout and of its submodules. */
public final class WorkReturn {
    private final Workspace workspace;
    private final Checkout top;
    private final String id;
    private final String name;
    private final List<String> notes = new ArrayList<>();

    WorkReturn(Workspace workspace, Checkout top, String id, String name) {
        this.workspace = workspace;
        this.top = top;
        this.id = id;
        this.name = name;
    }

    /** The sandbox may be running, paused or lost, and stays so. If the work is refused, nothing of it is kept. */
    public static Homecoming bring(Glovebox glovebox, SandboxInfo sandbox, Checkout checkout) throws IOException {
        return read(glovebox, sandbox, checkout, work -> work.bring(ArrivalLimits.USUAL));
    }

    /** Whether this machine's refs have all of the sandbox's work. It is false if the guest cannot tell. */
    public static boolean isHome(Glovebox glovebox, SandboxInfo sandbox, Checkout checkout) throws IOException {
        return read(glovebox, sandbox, checkout, WorkReturn::isHome);
    }

    /** A sandbox that does not run is read in a copy of its files, which has none of its processes and no network. */
    private static <T> T read(Glovebox glovebox, SandboxInfo info, Checkout checkout, IOFunction<WorkReturn, T> reader)
            throws IOException {
        Sandbox sandbox = glovebox.sandboxes().named(info.id());
        String name = Objects.requireNonNullElse(info.name(), info.id());
        if (info.state() == SandboxState.RUNNING) {
            return reader.apply(new WorkReturn(Workspace.of(sandbox), checkout, info.id(), name));
        }
        SandboxSpec spec = SandboxSpec.builder()
                .from(sandbox.pin().id())
                .filesOnly(true)
                .isolation(info.isolation())
                .policy(Policy.NONE.text()) // With none, the policy of an agent's key would apply.
                .build();
        try (TemporarySandbox copy = copy(glovebox, spec, name)) {
            var work = new WorkReturn(Workspace.of(copy), checkout, info.id(), name);
            if (info.state() == SandboxState.LOST && info.recovery() != null) {
                work.notes.add("%s is lost, so this is its work as of %s."
                        .formatted(name, info.recovery().filesFrom().truncatedTo(ChronoUnit.SECONDS)));
            }
            return reader.apply(work);
        }
    }

    private static TemporarySandbox copy(Glovebox glovebox, SandboxSpec spec, String name) {
        try {
            return glovebox.sandboxes().createTemporary(spec);
        } catch (GloveboxException e) {
            throw new GloveboxException(
                    e.code(),
                    "%s\nAfter `glovebox resume %s`, its work is read with no copy of its files."
                            .formatted(e.getMessage(), name),
                    e);
        }
    }

    boolean isHome() throws IOException {
        Map<String, Survey> surveys;
        try {
            surveys = Survey.take(workspace);
        } catch (GloveboxException e) {
            if (isGuestsFault(e)) {
                return false;
            }
            throw e;
        }
        Map<String, Checkout> checkouts = checkouts(surveys);
        for (Map.Entry<String, Survey> each : surveys.entrySet()) {
            Checkout checkout = checkouts.get(each.getKey());
            if (checkout == null || !each.getValue().unread.isEmpty() || !has(checkout, each.getValue())) {
                return false;
            }
        }
        return true;
    }

    Homecoming bring(ArrivalLimits limits) throws IOException {
        Map<String, Survey> surveys;
        Map<String, Checkout> checkouts;
        List<Arrival> arrivals = new ArrayList<>();
        try {
            surveys = Survey.take(workspace);
            checkouts = checkouts(surveys);
            Survey main = surveys.get(Survey.TOP);
            if (main != null && top.commitsAmong(main.bases).isEmpty()) {
                top.requireRelated(workspace.ask(List.of("known", Survey.TOP)));
            }
            for (Map.Entry<String, Survey> each : surveys.entrySet()) {
                Checkout checkout = checkouts.get(each.getKey());
                if (checkout != null && !has(checkout, each.getValue())) {
                    arrivals.add(new Arrival(checkout, limits));
                    arrivals.getLast().receive(workspace, each.getKey(), each.getValue());
                }
            }
            for (Arrival arrival : arrivals) {
                arrival.admit();
            }
        } catch (GloveboxException e) {
            throw isGuestsFault(e)
                    ? new GloveboxException(
                            e.code(),
                            ("%s Nothing was fetched. Run `glovebox resume %s`, mend it in `glovebox shell %s` "
                                            + "and fetch again, or copy the files out with `glovebox cp`.")
                                    .formatted(e.getMessage(), name, name),
                            e)
                    : e;
        } finally {
            arrivals.forEach(Arrival::close);
        }
        return placeAll(surveys, checkouts);
    }

    private Homecoming placeAll(Map<String, Survey> surveys, Map<String, Checkout> checkouts) throws IOException {
        List<String> left = new ArrayList<>();
        Placed main = null;
        for (Map.Entry<String, Survey> each : surveys.entrySet()) {
            Checkout checkout = checkouts.get(each.getKey());
            if (checkout == null) {
                left.add(each.getKey());
                continue;
            }
            left.addAll(each.getValue().unread);
            Placed placed = place(checkout, each.getKey(), each.getValue());
            main = each.getKey().equals(Survey.TOP) ? placed : main;
        }
        if (!left.isEmpty()) {
            notes.add(
                    ("Some work is still only in the sandbox, since it is in an included file, in a repository that you lack, or where git"
                                    + " cannot read it: %s. Copy it out with: glovebox cp %s:PATH DESTINATION")
                            .formatted(
                                    Names.of(left.stream()
                                            .map(WorkReturn::inGuest)
                                            .toList()),
                                    name));
        }
        if (main == null) {
            return new Homecoming(null, null, 0, List.of(), List.of(), false, left.isEmpty(), notes);
        }
        WorkSummary work = main.summary;
        boolean uncommitted = WorkSummary.isUncommitted(top, main.tip);
        return new Homecoming(
                main.branch,
                work.base,
                work.commits.size(),
                work.log(),
                work.files(),
                uncommitted,
                left.isEmpty(),
                notes);
    }

    private record Placed(String branch, String tip, WorkSummary summary) {}

    /** Gives the first of the repository's lines of work, which gets the sandbox's own branch. */
    private @Nullable Placed place(Checkout checkout, String path, Survey survey) throws IOException {
        var branches = new WorkBranches(checkout, id, notes);
        String main = WorkBranches.PREFIX + name;
        String where = path.equals(Survey.TOP) ? "" : " in the submodule " + Names.of(path);
        Placed first = null;
        for (Survey.Tip tip : survey.tips) {
            boolean isFirst = tip.equals(survey.tips.getFirst());
            String wanted = isFirst ? main : WorkBranches.beside(main, tip.label());
            var summary = new WorkSummary(checkout, tip.id());
            // The user may have merged the branch, and deleted it.
            if (summary.commits.isEmpty() && !branches.exists(wanted)) {
                continue;
            }
            String branch = branches.place(wanted, tip.id(), survey.unread.isEmpty());
            if (!where.isEmpty() || !isFirst || !tip.label().equals("HEAD")) {
                notes.add("The work on the sandbox's %s is on the branch %s%s."
                        .formatted(Names.of(tip.label()), branch, where));
            }
            notes.addAll(summary.warnings(branch + where));
            first = isFirst ? new Placed(branch, tip.id(), summary) : first;
        }
        if (!survey.squashed.isEmpty()) {
            notes.add("Commits on the sandbox's %s%s held an included file, so they came as one commit without it."
                    .formatted(Names.of(survey.squashed), where));
        }
        if (!survey.busy.isEmpty()) {
            notes.add("%s is in the middle of a rebase or a merge, so its files may have conflict markers."
                    .formatted(Names.of(
                            survey.busy.stream().map(WorkReturn::inGuest).toList())));
        }
        return first;
    }

    /** The guest's paths are only looked up here, and never opened. */
    private Map<String, Checkout> checkouts(Map<String, Survey> surveys) throws IOException {
        boolean onlyTop = surveys.keySet().stream().allMatch(Survey.TOP::equals);
        Map<String, Checkout> checkouts = new HashMap<>(onlyTop ? Map.of() : top.submodules());
        checkouts.put(Survey.TOP, top);
        return checkouts;
    }

    private static boolean has(Checkout checkout, Survey survey) throws IOException {
        List<String> tips = survey.ids();
        return tips.isEmpty()
                || (checkout.commitsAmong(tips).equals(tips)
                        && checkout.git
                                .list(tips, "rev-list", "-1", "--stdin", "--not", "--all")
                                .isEmpty());
    }

    private static boolean isGuestsFault(GloveboxException error) {
        return error.code() == ErrorCode.GUEST_FAILED || error.code() == ErrorCode.TOO_LARGE;
    }

    private static String inGuest(String path) {
        return path.startsWith("/") ? path : Workspace.PATH + (path.equals(Survey.TOP) ? "" : "/" + path);
    }
}

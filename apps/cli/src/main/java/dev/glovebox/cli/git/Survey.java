package dev.glovebox.cli.git;

import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** What the guest says of the work in one of its repositories. */
final class Survey {
    static final String TOP = ".";
    static final int MOST_TIPS = 100;
    static final Pattern ID = Pattern.compile("[0-9a-f]{40}|[0-9a-f]{64}");

    /** The last commit of a line of work, and where the guest has it, such as {@code HEAD} or a branch's name. */
    record Tip(String id, String label) {}

    /** None is part of one before it. */
    final List<Tip> tips = new ArrayList<>();
    /** The commits from the host on which the work builds. */
    final List<String> bases = new ArrayList<>();
    /** The tips that had to be squashed, because they held an included file. */
    final List<String> squashed = new ArrayList<>();
    /** The paths with work that no commit can bring. */
    final List<String> unread = new ArrayList<>();
    /** The working trees that are in the middle of a rebase or a merge. */
    final List<String> busy = new ArrayList<>();

    /** By the repository's path. One without work is left out. */
    static Map<String, Survey> take(Workspace workspace) throws IOException {
        Map<String, Survey> all = new LinkedHashMap<>();
        for (String line : workspace.ask(List.of("survey"))) {
            String[] fields = line.split("\t", 4);
            if (fields.length != 4) {
                throw makesNoSense();
            }
            Survey survey = all.computeIfAbsent(fields[3], _ -> new Survey());
            switch (fields[0]) {
                case "tip" -> survey.tips.add(new Tip(id(fields[1]), fields[2]));
                case "base" -> survey.bases.add(id(fields[1]));
                case "squashed" -> survey.squashed.add(fields[2]);
                case "unread" -> survey.unread.add(fields[2]);
                case "busy" -> survey.busy.add(fields[2]);
                default -> throw makesNoSense();
            }
            if (survey.tips.size() > MOST_TIPS) {
                throw Errors.tooLarge("The sandbox has work on more than %d branches.".formatted(MOST_TIPS));
            }
        }
        all.values().removeIf(survey -> survey.tips.isEmpty() && survey.unread.isEmpty());
        return all;
    }

    List<String> ids() {
        return tips.stream().map(Tip::id).toList();
    }

    private static String id(String text) {
        if (!ID.matcher(text).matches()) {
            throw makesNoSense();
        }
        return text;
    }

    private static RuntimeException makesNoSense() {
        return Errors.guestFailed("The sandbox's account of its repository makes no sense.");
    }
}

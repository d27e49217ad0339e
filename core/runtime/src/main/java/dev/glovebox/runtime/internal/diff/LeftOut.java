package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.Change;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.PriorityQueue;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Changes that a patch leaves out for one reason, as a few comment lines that account for all of them. */
final class LeftOut {
    private static final int MOST_LINES = 15;

    /** A change, and the path at or above it below which no detail is worth a line. */
    private record Item(Difference change, String unit) {}

    private record Group(String path, List<Item> items) {}

    private record Split(Group whole, List<Group> parts) {}

    private final List<Item> items = new ArrayList<>();

    void add(Difference change, String unit) {
        items.add(new Item(change, unit));
    }

    boolean isEmpty() {
        return items.isEmpty();
    }

    /** Folders are opened for as long as lines are left, the one that takes the fewest first. */
    void write(String heading, OutputStream out) throws IOException {
        if (items.isEmpty()) {
            return;
        }
        List<Group> shown = new ArrayList<>();
        var waiting = new PriorityQueue<Split>(Comparator.comparingInt(split -> split.parts.size()));
        waiting.add(split(new Group("", items)));
        for (Split next; (next = waiting.poll()) != null; ) {
            if (shown.size() + waiting.size() + next.parts.size() > MOST_LINES) {
                shown.add(next.whole);
                continue;
            }
            for (Group part : next.parts) {
                if (part.items.size() == 1 || part.path.equals(next.whole.path)) {
                    shown.add(part);
                } else {
                    waiting.add(split(part));
                }
            }
        }
        FilePatch.line(out, "# " + heading);
        shown.sort(Comparator.comparing(Group::path));
        for (Group group : shown) {
            FilePatch.line(out, "#   " + describe(group));
        }
    }

    private static Split split(Group whole) {
        var parts = new TreeMap<String, List<Item>>();
        for (Item item : whole.items) {
            int slash = item.unit.indexOf('/', whole.path.length() + 1);
            parts.computeIfAbsent(slash < 0 ? item.unit : item.unit.substring(0, slash), _ -> new ArrayList<>())
                    .add(item);
            if (parts.size() > MOST_LINES) {
                break; // It is shown whole.
            }
        }
        return new Split(
                whole,
                parts.entrySet().stream()
                        .map(part -> new Group(part.getKey(), part.getValue()))
                        .toList());
    }

    private static String describe(Group group) {
        if (group.items.size() == 1) {
            Difference only = group.items.getFirst().change;
            return word(only.kind()) + " " + GuestPaths.quoted(only.path());
        }
        return group.items.stream()
                .collect(Collectors.groupingBy(item -> item.change.kind(), TreeMap::new, Collectors.counting()))
                .entrySet()
                .stream()
                .map(count -> count.getValue() + " " + word(count.getKey()))
                .collect(Collectors.joining(", ", "", " in " + GuestPaths.quoted(group.path + "/")));
    }

    private static String word(Change.Kind kind) {
        return kind.name().toLowerCase(Locale.ROOT);
    }
}

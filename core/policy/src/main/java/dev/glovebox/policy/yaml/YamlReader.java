package dev.glovebox.policy.yaml;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.policy.error.InputErrors;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.MappingStartEvent;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/** Builds {@link Yaml} nodes from the parser's events, within limits that count an alias as what it stands for. */
final class YamlReader {
    static final int MOST_CHARACTERS = 256 * 1024;
    private static final int DEEPEST = 32;
    private static final Pattern UNSEEN = Pattern.compile("[\\p{Zs}\\p{Cf}&&[^ ]]");
    private static final int MOST_EXPANDED_CHARACTERS = 4 * MOST_CHARACTERS;

    private record Anchored(Yaml.Content content, long size, int height) {}

    private final String document;
    private final Iterator<Event> events;
    private final Map<Anchor, Anchored> anchors = new HashMap<>();
    private long size;
    private int deepest;

    private YamlReader(String document, String text) {
        this.document = document;
        this.events =
                new Parse(LoadSettings.builder().build()).parseString(text).iterator();
    }

    static Yaml read(String document, String text) {
        if (text.length() > MOST_CHARACTERS) {
            throw new GloveboxException(
                    ErrorCode.INVALID_POLICY,
                    "%s: it is larger than the limit of 256KiB. Use wildcards in place of long lists."
                            .formatted(document));
        }
        try {
            return new YamlReader(document, text.startsWith("\uFEFF") ? text.substring(1) : text).onlyDocument();
        } catch (MarkedYamlEngineException e) {
            int line = lineOf(e.getProblemMark());
            throw Yaml.error(document, line, "this is not valid YAML: %s%s".formatted(problem(e, line), advice(e)));
        } catch (ReaderException e) {
            long line = 1
                    + text.codePoints()
                            .limit(e.getPosition())
                            .filter(c -> c == '\n')
                            .count();
            throw Yaml.error(
                    document,
                    (int) line,
                    "YAML does not allow the character U+%04X. Save the file as UTF-8 text."
                            .formatted(e.getCodePoint()));
        } catch (YamlEngineException | IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new GloveboxException(
                    ErrorCode.INVALID_POLICY,
                    "%s: this is not valid YAML: %s"
                            .formatted(document, InputErrors.shown(String.valueOf(e.getMessage()))),
                    e);
        }
    }

    private static String problem(MarkedYamlEngineException e, int line) {
        int start = lineOf(e.getContextMark());
        String origin =
                e.getContextMark().isPresent() && start != line ? " (in what starts on line " + start + ")" : "";
        return InputErrors.shown(String.valueOf(e.getProblem())) + origin + ".";
    }

    private static String advice(MarkedYamlEngineException e) {
        String message = e.getContext() + " " + e.getProblem();
        if (message.contains("'`'")) {
            return " Remove the Markdown fence.";
        }
        if (message.contains("TAB")) {
            return " Indent with spaces.";
        }
        return message.contains("alias") || message.contains("cannot start any token")
                ? " Put quotes around a value that starts with * or @."
                : " Check the indentation, brackets and quotes.";
    }

    private Yaml onlyDocument() {
        Yaml root = new Yaml(document, "the file", 1, new Yaml.Scalar("", true));
        while (events.hasNext()) {
            if (events.next() instanceof NodeEvent start) {
                int line = lineOf(start.getStartMark());
                Yaml next = new Yaml(document, "the file", line, content(start, "the file", 0));
                if (!root.isNull() && !next.isNull()) {
                    throw next.error("a second YAML document starts here. Remove the '---' line above it.");
                }
                root = next.isNull() ? root : next;
            }
        }
        return root;
    }

    private Yaml.Content content(Event event, String name, int depth) {
        if (event instanceof AliasEvent alias) {
            Anchored anchored = anchors.get(alias.getAlias());
            if (anchored == null) {
                throw error(event, "a value that starts with * needs quotes, unless it names an earlier &anchor.");
            }
            grow(event, anchored.size(), depth + anchored.height());
            return anchored.content();
        }
        long sizeBefore = size;
        int deepestBefore = deepest;
        deepest = 0;
        grow(event, event instanceof ScalarEvent scalar ? 4L + scalar.getValue().length() : 4, depth);
        Optional<String> tag = event instanceof ScalarEvent s ? s.getTag() : ((CollectionStartEvent) event).getTag();
        if (tag.filter(text -> !text.startsWith("tag:yaml.org,2002:")).isPresent()) {
            throw error(event, "a value that starts with ! is a YAML tag, and tags are not read here.");
        }
        Yaml.Content content = switch (event) {
            case ScalarEvent scalar -> scalar(scalar);
            case MappingStartEvent _ -> mapping(depth);
            default -> sequence(name, depth);
        };
        ((NodeEvent) event)
                .getAnchor()
                .ifPresent(anchor -> anchors.put(anchor, new Anchored(content, size - sizeBefore, deepest - depth)));
        deepest = Math.max(deepest, deepestBefore);
        return content;
    }

    /** Text pasted from a page may hold spaces that YAML reads as letters, so that a rule would not be what it seems. */
    private Yaml.Content scalar(ScalarEvent event) {
        Matcher unseen = UNSEEN.matcher(event.getValue());
        if (event.isPlain() && unseen.find()) {
            throw error(
                    event,
                    "it holds U+%04X, a no-break space or another character that does not show. Type the line again."
                            .formatted(unseen.group().codePointAt(0)));
        }
        return new Yaml.Scalar(event.getValue(), event.isPlain());
    }

    private Yaml.Content sequence(String name, int depth) {
        List<Yaml> items = new ArrayList<>();
        String itemName = "an entry of " + name;
        for (Event event = events.next(); !(event instanceof CollectionEndEvent); event = events.next()) {
            items.add(new Yaml(document, itemName, lineOf(event.getStartMark()), content(event, itemName, depth + 1)));
        }
        return new Yaml.Sequence(List.copyOf(items));
    }

    private Yaml.Content mapping(int depth) {
        Map<String, Yaml> entries = new LinkedHashMap<>();
        for (Event event = events.next(); !(event instanceof CollectionEndEvent); event = events.next()) {
            if (!(content(event, "a key", depth + 1) instanceof Yaml.Scalar key)) {
                throw error(event, "a key must be a word. Put quotes around a value that holds { or [.");
            }
            String name = "'" + InputErrors.shown(key.text()) + "'";
            Yaml value =
                    new Yaml(document, name, lineOf(event.getStartMark()), content(events.next(), name, depth + 1));
            Yaml earlier = entries.put(key.text(), value);
            if (earlier != null) {
                throw value.error("%s is already set on line %d. Keep one of them.".formatted(name, earlier.line()));
            }
        }
        return new Yaml.Mapping(Collections.unmodifiableMap(entries));
    }

    private void grow(Event event, long characters, int depth) {
        size += characters;
        deepest = Math.max(deepest, depth);
        if (depth > DEEPEST) {
            throw error(event, "values are nested more than %d deep. Flatten them.".formatted(DEEPEST));
        }
        if (size > MOST_EXPANDED_CHARACTERS) {
            throw error(event, "aliases expand the file to more than the limit of 1MiB. Use fewer of them.");
        }
    }

    private GloveboxException error(Event event, String problem) {
        return Yaml.error(document, lineOf(event.getStartMark()), problem);
    }

    private static int lineOf(Optional<Mark> mark) {
        return mark.map(at -> at.getLine() + 1).orElse(1);
    }
}

package dev.glovebox.policy.request;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds the operations in a GraphQL document. It follows the language's tokens, so strings and comments hide none. */
public final class GraphqlDocument {
    private static final Set<String> TYPES = Set.of("query", "mutation", "subscription");

    /** A subscription is not a query: like a WebSocket, it counts as a write. */
    public record Operation(String type, String name) {
        public boolean isQuery() {
            return type.equals("query");
        }

        @Override
        public String toString() {
            return (type + " " + name).strip();
        }
    }

    private static final String INVALID = "?";

    private final String text;
    private int at;

    private GraphqlDocument(String text) {
        this.text = text;
    }

    /** Empty unless the text is operations and fragments, and nothing else. */
    static Optional<List<Operation>> operations(String text) {
        GraphqlDocument document = new GraphqlDocument(text);
        List<Operation> operations = new ArrayList<>();
        for (String token = document.next(); !token.isEmpty(); token = document.next()) {
            if (token.equals("{")) {
                operations.add(new Operation("query", ""));
            } else if (TYPES.contains(token)) {
                String type = token;
                token = document.next();
                operations.add(new Operation(type, !token.isEmpty() && isNamePart(token.charAt(0)) ? token : ""));
            } else if (!token.equals("fragment")) {
                return Optional.empty();
            }
            if (!document.skipDefinition(token)) {
                return Optional.empty();
            }
        }
        return operations.isEmpty() ? Optional.empty() : Optional.of(operations);
    }

    /** Reads from a token to the brace that closes the definition's selection set. */
    private boolean skipDefinition(String first) {
        StringBuilder open = new StringBuilder();
        for (String token = first; !token.isEmpty() && !token.equals(INVALID); token = next()) {
            int closer = "})]".indexOf(token.charAt(0));
            if ("{([".contains(token)) {
                open.append(token);
            } else if (closer >= 0) {
                if (open.isEmpty() || open.charAt(open.length() - 1) != "{([".charAt(closer)) {
                    return false;
                }
                open.setLength(open.length() - 1);
                if (open.isEmpty() && token.equals("}")) {
                    return true;
                }
            }
        }
        return false;
    }

    /** A name or number, a punctuator, a quote for a whole string, or nothing at the end. */
    private String next() {
        skipIgnored();
        if (at == text.length()) {
            return "";
        }
        int start = at;
        char c = text.charAt(at++);
        if (c == '"') {
            return (text.startsWith("\"\"", at) ? skipBlockString() : skipString()) ? "\"" : INVALID;
        }
        if (isNamePart(c)) {
            while (at < text.length() && isNamePart(text.charAt(at))) {
                at++;
            }
            return text.substring(start, at);
        }
        return "!$&().:=@[]{|}+-".indexOf(c) >= 0 ? String.valueOf(c) : INVALID;
    }

    private void skipIgnored() {
        boolean comment = false;
        for (; at < text.length(); at++) {
            char c = text.charAt(at);
            // Servers disagree on whether these end a comment, so they are left to be refused as a token.
            if (c == '\u2028'
                    || c == '\u2029'
                    || c == '\u0085'
                    || (c < ' ' && "\t\n\r".indexOf(c) < 0)
                    || isLoneReturn()) {
                return;
            }
            comment = c == '#' || (comment && c != '\n');
            if (!comment && " \t\n\r,\uFEFF".indexOf(c) < 0) {
                return;
            }
        }
    }

    private boolean isLoneReturn() {
        return text.charAt(at) == '\r' && !text.startsWith("\r\n", at);
    }

    private boolean skipString() {
        while (at < text.length() && text.charAt(at) != '\n' && text.charAt(at) != '\r') {
            char c = text.charAt(at++);
            if (c == '"') {
                return true;
            }
            at = Math.min(text.length(), at + (c == '\\' ? 1 : 0));
        }
        return false;
    }

    /** An escaped end of a block is refused, since servers disagree on where such a string stops. */
    private boolean skipBlockString() {
        int end = text.indexOf("\"\"\"", at + 2);
        if (end < 0 || text.charAt(end - 1) == '\\') {
            return false;
        }
        at = end + 3;
        return true;
    }

    private static boolean isNamePart(char c) {
        return c == '_' || (c < 0x80 && Character.isLetterOrDigit(c));
    }
}

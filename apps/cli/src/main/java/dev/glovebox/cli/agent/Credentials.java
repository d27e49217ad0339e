package dev.glovebox.cli.agent;

import dev.glovebox.policy.mcp.CredentialShapes;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Finds credentials in the user's settings: by a file's name, by a token's shape, and by the values of this host's variables. */
final class Credentials {
    private static final String MASK = "[left out by Glovebox]";
    private static final int SHORTEST_VALUE = 12;

    private static final Pattern FILE = Pattern.compile(
            "(?i)\\.env(\\..*)?|.*\\.(env|pem|key|p12|pfx|jks)|\\.(envrc|npmrc|netrc|pypirc|git-credentials|ssh|aws|gnupg)"
                    + "|id_(rsa|ecdsa|ed25519)|\\.?(auth|tokens?|secrets?|(.*[-_])?(credentials|creds))\\.(json|ya?ml|toml|txt)|credentials");

    /** Narrower than {@link CredentialShapes#VALUE}, since instructions often show how a token is written. */
    private static final Pattern TOKEN = Pattern.compile(
            "(?<![\\w-])(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|AKIA|AIza|ntn_|hf_|npm_|eyJ)(?=[\\w.-]{0,64}\\d)[\\w.-]{15,}+"
                    + "|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\\w\\s+/=:,\\\\]*+"
                    + "|(?<=[Bb]earer )(?=[\\w.+/=-]{0,64}\\d)[\\w.+/=-]{20,}+");

    private static final Pattern PASSWORD_IN_URL =
            Pattern.compile("(://[^/@:\\s]{0,200}+:)[^/@\\s$<{][^/@\\s]{7,500}+@");

    private final List<String> values;

    Credentials(Map<String, String> environment) {
        values = environment.entrySet().stream()
                .filter(variable -> isName(variable.getKey()))
                .map(variable -> variable.getValue().strip())
                .filter(value -> value.length() >= SHORTEST_VALUE && !value.startsWith("/"))
                .toList();
    }

    /** Whether a variable or a setting is named like a credential. */
    static boolean isName(String name) {
        return CredentialShapes.NAME.matcher(name).matches();
    }

    static boolean isFile(Path file) {
        return FILE.matcher(String.valueOf(file.getFileName())).matches();
    }

    boolean areIn(String text) {
        return !masked(text).equals(text);
    }

    String masked(String text) {
        String rest = text;
        for (String value : values) {
            rest = rest.replace(value, MASK);
        }
        return PASSWORD_IN_URL.matcher(TOKEN.matcher(rest).replaceAll(MASK)).replaceAll("$1" + MASK + "@");
    }
}

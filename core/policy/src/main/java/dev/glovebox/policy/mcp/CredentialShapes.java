package dev.glovebox.policy.mcp;

import java.util.regex.Pattern;

/** What credentials usually look like. */
public final class CredentialShapes {
    /** Matches the whole name of a variable or an option that holds one. */
    public static final Pattern NAME = Pattern.compile(
            "(?i)(^|.*[-_])(\\w*(TOKEN|SECRET|PASSWORD|PASSWD|APIKEY)|KEY|PAT|PASS|PWD|AUTH|AUTHORIZATION|CREDENTIALS?|COOKIE|HEADERS)"
                    + "([-_](?!(PATH|FILE|DIR|URL|URI|TYPE|MODE|METHOD|LIMIT|NAME|ID)$).*|$)");

    /** Well-known prefixes of tokens, a bearer header, and an address or connection string with a password in it. */
    public static final Pattern VALUE = Pattern.compile(
            "(?<![A-Za-z0-9-])(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|AKIA|AIza|ntn_|hf_|eyJ)[\\w.-]{12}"
                    + "|(?i:bearer\\s+[^\\s$]|://[^/@:\\s]{0,200}:[^/@\\s$][^/@\\s]{0,500}@|[?&;\\s](password|pwd|token|api_?key)=[^$])");

    private CredentialShapes() {}
}

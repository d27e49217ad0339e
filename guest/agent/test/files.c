/* The operations on files, for ASan and UBSan to watch: what each is for, then at the longest paths, then at random. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../src/drafts.h"
#include "../src/util.h"
#include "worker_host.h"

/* The second mount has room for one copy of this, and not for two. */
static char content[3 << 20];

static int write_file(const char *path, size_t size) {
    put_content(content, size);
    put_empty_record(&upload, TAG_OK);
    return ask(ASK_WRITE, path, NULL);
}

static int extract(const char *path) {
    put_empty_record(&upload, TAG_OK);
    return ask(ASK_EXTRACT, path, NULL);
}

static bool holds(const char *path, size_t size) {
    static char found[sizeof content + 1];
    int fd = open(path, O_RDONLY);
    bool same = read(fd, found, sizeof found) == (ssize_t)size && !memcmp(found, content, size);
    close(fd);
    return same;
}

static bool exists(const char *path) { return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0; }
static bool answered(const char *text) { return memmem(buffer_bytes(&answer), answer.size, text, strlen(text)); }

static void writes(void) {
    size_t sizes[] = {1, 0, MAX_PAYLOAD, MAX_PAYLOAD + 1, WINDOW + 1, 7};
    assert(!write_file("shared", 9) && !link("/work/shared", "/work/second") && !symlink("shared", "/work/link"));
    for (size_t i = 0; i < COUNT(sizes); i++) {
        assert(!write_file("new/file", sizes[i]) && holds("/work/new/file", sizes[i]));
        assert(!write_file("link", sizes[i]) && holds("/work/second", sizes[i]));
        assert(!ask(ASK_READ, "new/file", NULL) && answer.size > sizes[i]);
    }
    put_content(content, 5);
    put_empty_record(&upload, TAG_OK);
    begin(ASK_WRITE, "+root:0", "~/work/shared", "name");
    finish(); /* A tmpfs has such attributes only from Linux 6.6 on. */

    /* A write that breaks off or finds no room leaves the old content. */
    assert(!write_file("/other/file", sizeof content));
    put_content(content + 1, 2 * MAX_PAYLOAD);
    assert(ask(ASK_WRITE, "/other/file", NULL) == EPIPE);
    assert(write_file("/other/file", sizeof content - 1) == ENOSPC && holds("/other/file", sizeof content));
    assert(!ask(ASK_REMOVE, "/other/file", NULL) && !exists("/other/" DRAFTS));

    assert(!make_directories("/" DRAFTS "/12.left/by") && !write_file("large", WINDOW) && !exists("/" DRAFTS));
}

static void put_tree(void) {
    put_entry(S_IFDIR | 02755, "./a//b/", "");
    put_entry(S_IFREG | 0644, "a/b/file", "");
    put_content(content, WINDOW);
    put_entry(0, "a/hard", "a/b/file");
    put_entry(S_IFIFO | 0600, "a/pipe", "");
    put_entry(S_IFLNK | 0777, "link", "a/b");
    put_entry(S_IFREG | 0644, "link/through", "");
}

static void trees(void) {
    for (int round = 0; round < 2; round++) {
        put_tree();
        assert(!extract("tree") && holds("/work/tree/a/hard", WINDOW) && exists("/work/tree/a/b/through"));
    }
    assert(!ask(ASK_STAT, "tree/link", NULL) && answered("a/b"));
    assert(!ask(ASK_LIST, "tree/a", NULL) && answered("/work/tree/a/pipe"));
    assert(!ask(ASK_ARCHIVE, "tree", NULL) && answered("a/b/through"));
    assert(!ask(ASK_MOVE, "tree/", "/other/in/tree") && holds("/other/in/tree/link/file", WINDOW));
    assert(!exists("/work/tree") && ask(ASK_MOVE, "/other", "/work/mount") == EBUSY);
    assert(!ask(ASK_REMOVE, "/other/in", NULL) && !exists("/other/in"));

    put_entry(S_IFREG | 0644, "other/across", "");
    put_content((char[WINDOW]){0}, WINDOW);
    assert(!extract("/") && !unlink("/other/across"));

    assert(!ask(ASK_PROVIDE, "watched", NULL));
    begin(ASK_WATCH, "root", "watched", "\1");
    assert(hear() && !make_directories("/work/watched/a/b") && !rename("/work/watched/a", "/work/watched/last"));
    while (!answered("last")) assert(hear());
    finish();
}

/* A path of this length, below a start and with names of 200 bytes but for a short last one. It is valid until the
 * next call but one. */
static const char *path_of(const char *start, size_t length) {
    static char paths[2][2 * PATH_MAX];
    static int turn;
    char *path = paths[turn ^= 1];
    for (size_t i = stpcpy(path, start) - path; i < length; i++) path[i] = i % 200 == 199 || i == length - 2 ? '/' : 'n';
    path[length] = 0;
    return path;
}

static void long_paths(void) {
    for (size_t length = PATH_MAX - 24; length <= PATH_MAX + 1; length++) {
        assert(write_file(path_of("/long/", length), 1) == (length < PATH_MAX ? 0 : ENAMETOOLONG));
        write_file(path_of("/long/", length), MAX_PAYLOAD + 1);
        write_file(path_of("", length), 1);
        /* Each of these makes the file's path longer than can be named. */
        if (ask(ASK_MOVE, "/long", "/other/long")) ask(ASK_MOVE, "/long", "/longer");
        ask(ASK_ARCHIVE, "/longer", NULL);
        ask(ASK_REMOVE, "/longer", NULL);
        rename("/longer", "/l");
        ask(ASK_REMOVE, "/l", NULL);

        put_entry(S_IFLNK | 0777, "far", path_of("", length));
        extract("/links");
        write_file("/links/far", 1);
        ask(ASK_LIST, "/links", NULL);
        put_entry(S_IFDIR | 0755, path_of("", length - 2), "");
        put_entry(0, path_of("", length), path_of("", length));
        extract("/");
        put_entry(S_IFREG | 0644, path_of("", length), "");
        extract("/");
        ask(ASK_MAKE_DIRECTORY, path_of("/other/", length), NULL);
        write_file(path_of("/other/", length - 2), MAX_PAYLOAD + 1);
        begin(ASK_STAT, path_of("", length), "/", NULL);
        assert(finish() == EINVAL);
    }
}

static const char *pick(void) {
    static const char *const paths[] = {
        "a", "a/", "a/a", "a/b", "a/b/.", "a/b/a", "b", "b//a", "b/" SMALL_DRAFT, "/other/a", "/other/a/b", "~/work/b", "", "."};
    return paths[rand() % COUNT(paths)];
}

/* The seed is fixed, so a failure repeats. */
static void at_random(void) {
    static const unsigned modes[] = {S_IFREG | 04644, S_IFDIR | 02755, S_IFLNK | 0777, 0};
    static const size_t sizes[] = {0, 1, MAX_PAYLOAD + 1};
    assert(!ask(ASK_REMOVE, "/work/new", NULL));
    srand(1);
    for (int i = 0; i < 300; i++) {
        enum tag tag = ASK_STAT + rand() % (ASK_WATCH - ASK_STAT);
        for (int entries = tag == ASK_EXTRACT ? rand() % 5 : 0; entries; entries--) {
            const char *name = pick(), *target = pick();
            put_entry(modes[rand() % COUNT(modes)], name, target);
        }
        if (tag == ASK_WRITE || tag == ASK_EXTRACT) {
            put_content(content, sizes[rand() % COUNT(sizes)]);
            put_empty_record(&upload, TAG_OK);
            if (rand() % 8 == 0) upload.size = rand() % upload.size;
        }
        const char *path = pick();
        ask(tag, path, tag == ASK_MOVE ? pick() : NULL);
    }
}

int main(void) {
    for (size_t i = 0; i < sizeof content; i++) content[i] = i % 251 + 1;
    confine();
    writes();
    trees();
    at_random();
    long_paths();
}

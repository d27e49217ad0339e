/* An addon for Node, since JavaScript can neither reseed OpenSSL nor watch a file without a system call.
 *
 * It links to nothing. The process that loads it has each function below, whichever C library and Node it runs on. */
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GENERATION "/run/glovebox/hooks/generation"
enum { GENERATION_SIZE = 16 };

/* OpenSSL's RAND_METHOD. */
struct generator {
    int (*seed)(const void *bytes, int size);
    int (*bytes)(unsigned char *bytes, int size);
    void *cleanup, *add, *pseudorandom_bytes, *status;
};

__attribute__((weak)) const struct generator *RAND_get_rand_method(void);
__attribute__((weak)) int RAND_set_rand_method(const struct generator *generator);
int napi_create_external_arraybuffer(void *env, void *bytes, size_t size, void *finalize, void *hint, void **result);

static const struct generator *original;
static struct generator watchful;
static const volatile uint64_t *generation;
static _Atomic uint64_t seen;

/* Keys, TLS and all else in OpenSSL draw through this, on any thread. */
static int draw(unsigned char *bytes, int size) {
    uint64_t now = *generation;
    if (now != seen) {
        unsigned char seed[48];
        if (syscall(SYS_getrandom, seed, sizeof seed, 0) != sizeof seed || !original->seed(seed, sizeof seed)) return 0;
        seen = now;
    }
    return original->bytes(bytes, size);
}

/* Runs once in each of Node's threads, and gives it the generation as an ArrayBuffer that follows the file. */
void *napi_register_module_v1(void *env, void *exports) {
    int file = open(GENERATION, O_RDONLY | O_CLOEXEC);
    if (file < 0) return exports;
    void *mapped = mmap(NULL, GENERATION_SIZE, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    if (mapped == MAP_FAILED) return exports;
    if (!original && RAND_get_rand_method && RAND_set_rand_method && (original = RAND_get_rand_method())) {
        generation = mapped;
        seen = *generation;
        watchful = *original;
        watchful.bytes = watchful.pseudorandom_bytes = draw;
        RAND_set_rand_method(&watchful);
    }
    napi_create_external_arraybuffer(env, mapped, GENERATION_SIZE, NULL, NULL, &exports);
    return exports;
}

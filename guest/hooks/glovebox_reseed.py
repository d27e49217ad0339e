"""Reseeds the random generators that were given no seed, when the process finds itself restored.

The guest agent sends SIGURG before a restored process runs, so drawing a number costs nothing more. Every Python loads
this as it starts, so it imports nothing that the program has not, and lets no failure out.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

GENERATION = "/run/glovebox/hooks/generation"


class AfterImport:
    """Hands a module to its action as soon as it is loaded."""

    def __init__(self, actions: dict[str, Callable[[Any], object]]) -> None:
        self.actions = actions
        sys.meta_path.insert(0, self)
        for name in actions.keys() & sys.modules.keys():
            attempt(actions[name], sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.actions:
            return None
        # Another finder may ask all the finders in turn, as this one does.
        action = self.actions.pop(name)
        try:
            specs = (each.find_spec(name, path, target) for each in sys.meta_path if hasattr(each, "find_spec"))
            spec: Any = next(filter(None, specs), None)
        finally:
            self.actions[name] = action
        # Other kinds of loader serve many modules.
        if spec and hasattr(spec.loader, "get_filename") and getattr(spec.loader, "name", None) == name:
            loader, load = spec.loader, spec.loader.exec_module

            def load_and_act(module: Any) -> None:
                vars(loader).pop("exec_module", None)
                load(module)
                attempt(action, module)

            loader.exec_module = load_and_act
        return spec


def attempt(action: Callable[..., object], *arguments: object) -> None:
    try:
        action(*arguments)
    except Exception:
        pass


def watch_random(random: Any) -> None:
    import functools
    import weakref

    unseeded = weakref.WeakValueDictionary({id(random._inst): random._inst})
    plain_seed, plain_setstate = random.Random.seed, random.Random.setstate

    @functools.wraps(plain_seed)
    def seed(self: Any, a: object = None, *more: object, **options: object) -> None:
        unseeded.pop(id(self), None)
        plain_seed(self, a, *more, **options)
        if a is None:
            unseeded[id(self)] = self

    @functools.wraps(plain_setstate)
    def setstate(self: Any, state: object) -> None:
        unseeded.pop(id(self), None)
        plain_setstate(self, state)

    def reseed() -> None:
        for reference in unseeded.valuerefs():
            generator = reference()
            if generator is not None:
                attempt(plain_seed, generator)

    random.Random.seed, random.Random.setstate = seed, setstate
    random.seed, random.setstate = random._inst.seed, random._inst.setstate
    # Python drops the seed in a forked child.
    os.register_at_fork(after_in_child=lambda: unseeded.update({id(random._inst): random._inst}))
    reseeders.append(reseed)


def watch_numpy(random: Any) -> None:
    """Its generators take no weak references and no attributes, so they are looked for among all objects."""
    import gc
    import weakref

    seeding: Any = sys.modules[random.SeedSequence.__module__]
    # Through vars, since Python would cache the members that are replaced below.
    draw, seed_as_legacy = seeding.randbits, vars(random.MT19937)["_legacy_seeding"]
    names = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
    states = {kind: vars(kind)["state"] for kind in (getattr(random, name, None) for name in names) if kind}
    wanted = set(map(id, (random.SeedSequence, random.RandomState, *states)))
    # The entropy that numpy draws for want of a seed ends in these bits, which tell it from a user's seed.
    mark = draw(32) | 1 << 31
    # By its lock, the sequence of a generator that has left the one it was made from. None is for a state that was given.
    sequences: Any = weakref.WeakKeyDictionary()
    has_drawn = False

    def draw_marked(bits: int) -> Any:
        return draw(bits - 32) << 32 | mark

    def draw_for_program(bits: int) -> Any:
        nonlocal has_drawn
        has_drawn = True
        return draw_marked(bits)

    def set_state(bits: Any, state: object) -> None:
        next(states[kind] for kind in type(bits).__mro__ if kind in states).__set__(bits, state)
        sequences[bits.lock] = None

    def legacy_seeding(bits: Any, seed: object) -> None:
        seed_as_legacy(bits, seed)
        sequences[bits.lock] = random.SeedSequence() if seed is None else None

    def is_unseeded(sequence: Any) -> bool:
        entropy = getattr(sequence, "entropy", None)
        return isinstance(entropy, int) and entropy & 0xFFFFFFFF == mark

    def reseed() -> None:
        shared = random.mtrand._rand
        found = [shared, shared._bit_generator, sequences.get(shared._bit_generator.lock)]
        if has_drawn:
            found += [each for each in gc.get_objects() if id(type(each)) in wanted]
        # Sequences come first, and are renewed in place since generators are spawned from them.
        for each in found:
            if type(each) is random.SeedSequence and is_unseeded(each):
                each.__init__(**{**each.state, "entropy": draw_marked(each.pool_size * 32)})
        for each in found:
            bits = each._bit_generator if type(each) is random.RandomState else each
            sequence = sequences.get(bits.lock, bits._seed_seq) if type(bits) in states else None
            if is_unseeded(sequence):
                states[type(bits)].__set__(bits, type(bits)(sequence).state)
                # A RandomState keeps a spare normal value. Its lock may be held by the call that the signal interrupted.
                if each is not bits and bits.lock.acquire(timeout=1):
                    bits.lock.release()
                    each.set_state(bits.state)
                    sequences[bits.lock] = sequence

    # A compiled class refuses assignment, but the dictionary behind it does not.
    for kind, state in states.items():
        gc.get_referents(vars(kind))[0]["state"] = property(state.__get__, set_state, doc=state.__doc__)
    gc.get_referents(vars(random.MT19937))[0]["_legacy_seeding"] = legacy_seeding
    sequences[random.mtrand._rand._bit_generator.lock] = random.SeedSequence(draw_marked(128))
    seeding.randbits = draw_for_program
    reseeders.append(reseed)


def reseed_ssl() -> None:
    sys.modules["_ssl"].RAND_add(os.urandom(48), 48)


def reseed_cryptography() -> None:
    """Its wheels bring their own OpenSSL."""
    sys.modules["cryptography.hazmat.bindings._rust"]._openssl.lib.RAND_add(os.urandom(48), 48, 48)


def generation() -> bytes:
    try:
        with open(GENERATION, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def reseed_if_restored() -> None:
    global seen
    before, seen = seen, generation()
    if seen != before:
        for reseed in reseeders:
            attempt(reseed)


def listen(signal: Any) -> None:
    plain_pause = signal.pause
    signals = 0

    def on_signal(*_: object) -> None:
        nonlocal signals
        signals += 1
        reseed_if_restored()

    def pause() -> None:
        """Waits for a signal, other than the one that tells of a restore."""
        before = None
        while before != signals:
            before = signals
            plain_pause()

    if signal.getsignal(signal.SIGURG) == signal.SIG_DFL:
        signal.signal(signal.SIGURG, on_signal)
        signal.pause = pause
        if "signal" in sys.modules:
            vars(sys.modules["signal"])["pause"] = pause


reseeders: list[Callable[[], None]] = [reseed_ssl, reseed_cryptography]
seen = generation()
AfterImport({"random": watch_random, "numpy.random": watch_numpy})
# A program that embeds Python and keeps its signals to itself has not loaded this module.
if "_signal" in sys.modules:
    attempt(listen, sys.modules["_signal"])

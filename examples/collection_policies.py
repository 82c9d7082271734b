"""Compare the code cache's policies on a program whose hot code changes, in a cache too small for all of it."""

import tierup


def work(vm):
    """Three phases, each in another part of the class library."""
    java = vm.load_class
    for number in range(3000):
        java("java.lang.String").format("%08d %s", number, "items")
    for number in range(3000):
        java("java.time.LocalDateTime").parse(f"2024-02-{number % 28 + 1:02}T12:00").plusHours(number).toString()
    for number in range(3000):
        java("java.net.URI")(f"https://example.com/a/../b/{number}?page=2").normalize().toASCIIString()


small = tierup.JitOptions(initial_capacity="64k", max_capacity="256k", background=False)
rows = tierup.sweep(work, {"collection": ["aging", "flush", "off"]}, jit=small)

print(f"{'policy':8}{'seconds':>9}{'compiled':>10}{'collections':>13}{'evictions':>11}")
for row in rows:
    print(
        f"{row['collection']:8}{row['seconds']:9.2f}{row['compiled']:10}"
        f"{row['code_cache_collections']:13}{row['code_cache_evictions']:11}"
    )

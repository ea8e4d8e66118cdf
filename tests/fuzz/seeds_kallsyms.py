"""Tables of a 64-bit and a 32-bit kernel, and one whose addresses are hidden."""

SYMBOLS = [
    (0, "A fixed_percpu_data"),
    (0x1000, "T _text"),
    (0x1000, "T startup"),
    (0x1010, "t $x"),
    (0x1020, "W helper.isra.0"),
    (0x1040, "T __sched_text_end"),
    (0x2000, "D jiffies"),
    (0x9020, "t xfs_read\t[xfs]"),
    (0x9000, "T xfs_write\t[xfs]"),
]


def seeds(folder):
    forms = {
        "64": lambda offset: f"{0xFFFFFFFF81000000 + offset:016x}",
        "32": lambda offset: f"{0xC1000000 + offset:08x}",
        "hidden": lambda offset: "0" * 16,
    }
    for name, form in forms.items():
        (folder / name).write_text("".join(f"{form(at)} {rest}\n" for at, rest in SYMBOLS))

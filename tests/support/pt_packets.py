"""Encodes Intel PT packets as a processor does, after volume 3 of the Intel SDM."""

import struct

PSB = b"\x02\x82" * 8
TIP, TIP_PGE, TIP_PGD, FUP = 0x0D, 0x11, 0x01, 0x1D
TICKS_A_CRYSTAL_CLOCK = 50
MTC_PERIOD = 3  # an MTC packet every 2^3 crystal clocks, as perf asks for
TICKS_AN_MTC = TICKS_A_CRYSTAL_CLOCK << MTC_PERIOD
BUS_RATIO = 20  # of the core and of the time stamp counter, so that a cycle is a tick
RETURN_STACK_SIZE = 64


class PacketWriter:
    """The trace of one buffer. `timing` has any of "tsc", "mtc" and "cyc"."""

    def __init__(self, timing):
        self.has_tsc, self.has_mtc, self.has_cyc = (t in timing for t in ("tsc", "mtc", "cyc"))
        self.data = bytearray()
        self.bits = 1  # a stop bit, then the branches that wait for a TNT packet
        self.last_ip = self.psb_offset = self.cyc_tick = self.bits_tick = 0
        self.next_mtc = float("inf")
        self.returns = []

    def cycles(self, tick):
        """The CYC packet that goes before a packet which tells its time."""
        if not self.has_cyc or tick <= self.cyc_tick:
            return
        count, self.cyc_tick = tick - self.cyc_tick, tick
        self.data.append((count & 31) << 3 | (count > 31) << 2 | 3)
        count >>= 5
        while count:
            self.data.append((count & 127) << 1 | (count > 127))
            count >>= 7

    def flush(self):
        if self.bits > 1:
            self.cycles(self.bits_tick)
            self.data.append(self.bits << 1)
            self.bits = 1

    def put(self, packet):
        self.flush()
        self.data += packet

    def pass_time(self, tick):
        while self.next_mtc <= tick:
            self.flush()
            self.cycles(self.next_mtc)
            self.data += bytes([0x59, self.next_mtc // TICKS_AN_MTC & 255])
            self.next_mtc += TICKS_AN_MTC

    def bit(self, is_taken, tick):
        if self.bits == 1:
            self.bits_tick = tick
        self.bits = self.bits << 1 | is_taken
        if self.bits >= 64:
            self.flush()

    def ip(self, opcode, address, tick):
        """An address of 0 is left out. Any other loses the bytes that it shares with the last."""
        self.flush()
        if opcode != FUP:
            self.cycles(tick)
        changed = address ^ self.last_ip
        form = 0 if not address else 1 if changed < 1 << 16 else 2 if changed < 1 << 32 else 3
        self.data += bytes([form << 5 | opcode]) + struct.pack("<Q", address)[: 2 * form]
        self.last_ip = address or self.last_ip

    def call(self, return_address):
        self.returns.append(return_address)
        del self.returns[:-RETURN_STACK_SIZE]

    def ret(self, target, tick):
        """After a return that goes elsewhere, none to an earlier call is compressed. The manual
        leaves that open, but libipt relies on it."""
        if self.returns and self.returns.pop() == target:
            self.bit(True, tick)
        else:
            self.returns.clear()
            self.ip(TIP, target, tick)

    def stamp(self, tick):
        self.flush()
        self.cyc_tick = tick
        if self.has_tsc:
            self.data += b"\x19" + struct.pack("<Q", tick)[:7]
        if self.has_mtc:
            crystal, rest = divmod(tick, TICKS_A_CRYSTAL_CLOCK)
            self.data += b"\x02\x73" + struct.pack("<HxH", crystal & 0xFFFF, rest)
            self.next_mtc = (tick // TICKS_AN_MTC + 1) * TICKS_AN_MTC

    def synchronize(self, address, tick):
        """A PSB with all that a decoder needs to start there. `address` is 0 while not tracing."""
        self.put(PSB)
        self.psb_offset, self.last_ip, self.returns = len(self.data), 0, []
        self.stamp(tick)
        self.data += bytes([0x02, 0x03, BUS_RATIO, 0, 0x99, 0x01])  # CBR, and 64-bit mode
        if address:
            self.ip(FUP, address, tick)
        self.data += b"\x02\x23"

    def overflow(self, address, tick):
        self.put(b"\x02\xf3")
        self.last_ip, self.returns = 0, []
        self.stamp(tick)
        self.ip(FUP, address, tick)

    def ptwrite(self, value):
        self.put(b"\x02\x32" + struct.pack("<Q", value))

    def sleep(self, address, hints, state, tick):
        """MWAIT, PWRE, EXSTOP and PWRX: a sleep in a C-state that an interrupt ends."""
        self.put(b"\x02\xc2" + struct.pack("<II", hints, 1))
        self.put(bytes([0x02, 0x22, 0, state << 4, 0x02, 0xE2]))
        self.ip(FUP, address, tick)
        self.put(bytes([0x02, 0xA2, state, 1, 0, 0, 0]))

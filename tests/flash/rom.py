"""The serial protocol of an ESP32's ROM bootloader and flasher stub: enough for the real esptool."""

import hashlib
import struct
import zlib

SYNC = b"\xc0\x00\x08\x24\x00"
IMAGE_IDS = {"ESP32": 0, "ESP32S3": 9, "ESP32C3": 5}
FLASH_BYTES = 4 << 20


def slip(packet):
    return b"\xc0" + packet.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"


class Rom:
    def __init__(self, chip, flash_path):
        self.chip = chip
        self.flash_path = flash_path
        self.erasures = 0
        self.inflater = zlib.decompressobj()
        self.address = 0

    def answer(self, frame):
        packet = frame.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
        if len(packet) < 8:  # the receipt for data that was read
            return b""
        operation, body = packet[1], packet[8:]
        words = struct.unpack_from("<4I", body + bytes(16))

        def reply(value=0, data=b"", status=b"\0\0"):
            return slip(struct.pack("<BBHI", 1, operation, len(data) + 2, value) + data + status)

        match operation:
            case 0x08:  # sync
                return reply(0x20120707) * 8
            case 0x0A:  # read a register
                return reply(self.register(words[0]))
            case 0x14 if self.chip == "ESP32":  # security information: unknown to the oldest ROM
                return reply(status=b"\x01\x05")
            case 0x14:
                return reply(data=bytes(12) + struct.pack("<II", IMAGE_IDS[self.chip], 0))
            case 0x06:  # start the stub
                return reply() + slip(b"OHAI")
            case 0xD0:  # erase everything
                self.erasures += 1
                self.flash_path.write_bytes(b"\xff" * FLASH_BYTES)
            case 0x10:  # compressed data will follow
                self.inflater, self.address = zlib.decompressobj(), words[3]
            case 0x11:
                with self.flash_path.open("r+b") as file:
                    file.seek(self.address)
                    self.address += file.write(self.inflater.decompress(body[16:]))
            case 0x13:
                return reply(data=hashlib.md5(self.read(*words[:2])).digest())
            case 0xD2:
                data = self.read(*words[:2])
                return reply() + slip(data) + slip(hashlib.md5(data).digest())
        return reply()

    def read(self, address, size):
        return self.flash_path.read_bytes()[address : address + size]

    def register(self, address):
        return {
            0x40001000: 0x00F01D83,  # the ESP32's magic number
            0x3FF42080: 0x1640EF,  # the SPI data register holds the flash's identity: 4 MB
            0x60002058: 0x1640EF,
        }.get(address, 0)

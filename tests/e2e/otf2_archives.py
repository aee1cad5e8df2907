"""Writes OTF2 archives with libotf2, which lets definitions be as wrong as a test wants."""
import ctypes
import ctypes.util
import functools

NONE = 2**32 - 1
USER, COMPILER, OPENMP, MPI = 1, 2, 3, 4  # Paradigms.
FUNCTION, PARALLEL, BARRIER, TASK, TASK_WAIT = 1, 5, 15, 20, 22  # Roles.
COMM_LOCATIONS, COMM_GROUP = 4, 5
UINT64, DOUBLE, STRING = 4, 10, 11
SCOPE_NODE = 2
CHUNK = 256 << 10
FLUSH = ctypes.CFUNCTYPE(ctypes.c_uint8)(lambda: 1)
FLUSHING = (ctypes.c_void_p * 2)(ctypes.cast(FLUSH, ctypes.c_void_p), None)


@functools.lru_cache(maxsize=None)
def library():
    return ctypes.CDLL(ctypes.util.find_library("open-trace-format2")
                       or ctypes.util.find_library("otf2"))


def call(name, *arguments):
    """Every number and pointer is passed in 64 bits, which the narrower ones are part of."""
    function = getattr(library(), f"OTF2_{name}")
    function.restype = ctypes.c_uint64
    return function(*(ctypes.c_uint64(value) if isinstance(value, int) else
                      value.encode() if isinstance(value, str) else value for value in arguments))


def array(kind, values):
    return (kind * len(values))(*values)


class Archive:
    """Strings, regions and attributes are defined as they are first used."""

    def __init__(self, folder, name="traces", ticks_per_second=10**9, model=None):
        self.anchor = folder / f"{name}.otf2"
        self.handle = call("Archive_Open", str(folder), name, 0, CHUNK, CHUNK, 1, 1)
        call("Archive_SetFlushCallbacks", self.handle, FLUSHING, None)
        call("Archive_SetSerialCollectiveCallbacks", self.handle)
        if model:
            call("Archive_SetProperty", self.handle, "OTTER::EVENT_MODEL", model, 0)
        call("Archive_OpenEvtFiles", self.handle)
        call("Archive_OpenDefFiles", self.handle)
        self.definitions = call("Archive_GetGlobalDefWriter", self.handle)
        self.ids, self.locations = {}, []
        self.define("ClockProperties", ticks_per_second, 0, 0, 2**64 - 1)
        self.define("SystemTreeNode", 0, self.string("host"), self.string("node"), NONE)

    def define(self, record, *fields):
        call(f"GlobalDefWriter_Write{record}", self.definitions, *fields)

    def id_of(self, record, name, fields):
        if (record, name) not in self.ids:
            values = fields()
            self.ids[record, name] = sum(kind == record for kind, _ in self.ids)
            self.define(record, self.ids[record, name], *values)
        return self.ids[record, name]

    def string(self, text):
        return self.id_of("String", text, lambda: [text])

    def region(self, name, role=FUNCTION, paradigm=USER):
        return self.id_of("Region", name, lambda: [
            *[self.string(name)] * 3, role, MPI if name.startswith("MPI_") else paradigm, 0,
            self.string("app.c"), 7 * (role == TASK), 0])

    def process(self, number, *locations, creator=NONE):
        self.define("LocationGroup", number, self.string(f"process {number}"), 1, 0, creator)
        for location in locations:
            self.define("Location", location, self.string(f"thread {location}"), 1, 1, number)
        self.locations += locations

    def group(self, number, kind, members, paradigm=MPI):
        self.define("Group", number, self.string(""), kind, paradigm, 0, len(members),
                    array(ctypes.c_uint64, members))

    def communicator(self, number, members, paradigm=MPI):
        self.group(100 + number, COMM_GROUP, members, paradigm)
        self.define("Comm", number, self.string(""), 100 + number, NONE, 0)

    def define_locally(self, location, record, *fields):
        writer = call("Archive_GetDefWriter", self.handle, location)
        call(f"DefWriter_Write{record}", writer, *fields)

    def event(self, location, tick, record, *fields, **attributes):
        extras = call("AttributeList_New")
        for name, value in attributes.items():
            kind = STRING if isinstance(value, str) else UINT64
            number = self.id_of("Attribute", name, lambda name=name, kind=kind: [
                self.string(name), self.string(""), kind])
            call("AttributeList_AddStringRef" if kind == STRING else "AttributeList_AddUint64",
                 extras, number, self.string(value) if kind == STRING else value)
        assert not call(f"EvtWriter_{record}", call("Archive_GetEvtWriter", self.handle, location),
                        extras, tick, *fields) & NONE
        call("AttributeList_Delete", extras)

    def visit(self, location, name, begin, end, *within, role=FUNCTION):
        """`within` are events at its end."""
        self.event(location, begin, "Enter", self.region(name, role))
        for record in within:
            self.event(location, end, *record)
        self.event(location, end, "Leave", self.region(name, role))

    def close(self):
        for location in self.locations:
            for kind in ("Evt", "Def"):
                call(f"Archive_Close{kind}Writer", self.handle,
                     call(f"Archive_Get{kind}Writer", self.handle, location))
        call("Archive_Close", self.handle)
        return self.anchor

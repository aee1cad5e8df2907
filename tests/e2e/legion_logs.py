"""Writes Legion Prof's binary logs, in the format of any version from 22.12 (0 here) to 1012.

legion_logs.py FOLDER NODES writes a ring of that many nodes.
"""
import gzip
import pathlib
import struct
import sys

OLDEST, MACHINE_DESC, HOPS_BY_FIELD = 0, 1, 2  # 22.12, 23.03 and 23.06 have no numbers.
VERSIONS = (OLDEST, MACHINE_DESC, HOPS_BY_FIELD, 1002, 1004, 1006, 1007, 1008, 1009, 1010, 1012)
GPU, CPU, UTILITY = 1, 2, 3
SYSTEM, FRAMEBUFFER = 2, 6
NO_PARENT = 2**64 - 1
REDUCE = 4
ZERO_TIME = 1_700_000_000 * 10**9

# A field is name[:bytes or type][@first version[-first version without it]]. A record's name may
# have versions too.
TIMES = "create ready start stop"
ORIGIN = "creator@1002 critical@1007 fevent@1002"
TASK = f"op_id task_id:4 variant_id:4 proc_id {TIMES}"
CALL = "start stop proc_id fevent@1002"
WAIT = "wait_start wait_ready wait_end wait_event@1007"
RECORDS = f"""
MachineDesc@1 node_id:4 num_nodes:4 version:4@1002-1009 hostname:string@1002 host_id@1002 \
    process_id:4@1002
ZeroTime@2 zero_time
CalibrationErr@1002 calibration_err
RuntimeConfig@1002 debug:1 spy:1 gc:1 inorder:1 safe_mapper:1 safe_runtime:1 safe_ctrlrepl:1 \
    part_checks:1 bounds_checks:1 resilient:1
MaxDimDesc max_dim:4
IndexSpaceRectDesc unique_id dim:4 rem:array
IndexSpacePointDesc unique_id dim:4 rem:point
ProcDesc proc_id kind:4 uuid_size:4@1002 cuda_device_uuid:uuid@1002
MemDesc mem_id kind:4 capacity
TaskKind task_id:4 name:string overwrite:1
TaskVariant task_id:4 variant_id:4 name:string
MetaDesc kind:4 message:1 ordered_vc:1 name:string
MapperCallDesc kind:4 name:string
RuntimeCallDesc kind:4 name:string
Provenance@1004 provenance prov:string
OperationInstance op_id parent_id kind:4 provenance:string@0-1004 provenance@1004
LogicalRegionDesc ispace_id fspace_id:4@0-1009 fspace_id@1009 tree_id:4 name:string
FieldDesc unique_id field_id:4 size name:string
PhysicalInstRegionDesc inst_uid ispace_id fspace_id:4@0-1009 fspace_id@1009 tree_id:4
PhysicalInstLayoutDesc inst_uid field_id:4 fspace_id:4@0-1009 fspace_id@1009 has_align:1
PhysicalInstanceUsage inst_uid op_id start@1012 stop@1012 mode:4@1012 redop:4@1012
TaskInfo {TASK} {ORIGIN}
ImplicitTaskInfo@1007 {TASK} {ORIGIN}
GPUTaskInfo {TASK} gpu_start gpu_stop {ORIGIN}
TaskWaitInfo op_id task_id:4 variant_id:4 {WAIT}
MetaInfo op_id lg_id:4 proc_id {TIMES} {ORIGIN}
MessageInfo@1007 op_id lg_id:4 proc_id spawn {TIMES} {ORIGIN}
MetaWaitInfo op_id lg_id:4 {WAIT}
MapperCallInfo kind:4 op_id {CALL}
RuntimeCallInfo kind:4 {CALL}
ApplicationCallInfo@1004 provenance {CALL}
CopyInfo op_id size {TIMES} num_hops:4@0-2 creator@1002 critical@1007 fevent
CopyInstInfo src dst src_fid:4 dst_fid:4 src_inst dst_inst fevent num_hops:4@2 indirect:1
FillInfo op_id size {TIMES} creator@1002 critical@1007 fevent
FillInstInfo dst fid:4 dst_inst fevent
PartitionInfo op_id part_op:4 {TIMES} creator@1002 critical@1007 fevent@1007
InstTimelineInfo inst_uid inst_id mem_id size op_id create ready destroy creator@1002
BacktraceDesc@1006 backtrace_id backtrace:string
EventWaitInfo@1006 proc_id fevent wait_event provenance@1010 backtrace_id
EventMergerInfo@1007 result fevent performed pre0 pre1 pre2 pre3
EventTriggerInfo@1007 result fevent precondition performed
BarrierArrivalInfo@1007 result fevent precondition performed
CompletionQueueInfo@1007 result fevent performed pre0 pre1 pre2 pre3
ExternalEventInfo@1009 external fevent created trigger prov
"""
WIDTHS = {"string": -1, "array": 8, "point": 8, "uuid": 1}


def processor(node, index=1):
    return 0x1d << 56 | node << 40 | index


def memory(node, index=0):
    return 0x1e << 56 | node << 40 | index


def event(node, index):
    return 1 << 63 | node << 47 | index << 20 | 1


def in_version(word, version):
    """The word without its versions, or None."""
    bare, _, versions = word.partition("@")
    first, _, end = versions.partition("-")
    return bare if int(first or 0) <= version < int(end or 10**6) else None


class Log:
    """One node's. Records and fields that its version lacks are dropped, and missing ones are 0."""

    def __init__(self, version=1012, node=0, nodes=1, dimensions=2, zero_time=ZERO_TIME, host="a"):
        self.version, self.node, self.dimensions = version, node, dimensions
        self.shapes, self.records = {}, []
        for line in RECORDS.strip().splitlines():
            name, *fields = (in_version(word, version) for word in line.split())
            if name:  # Ids differ from version to version.
                self.shapes[name] = ((len(self.shapes) * 7 + version) % 101, [
                    (*field.split(":"), "8")[:2] for field in fields if field])
        self.add("MachineDesc", node_id=node, num_nodes=nodes, version=version, hostname=host,
                 process_id=100 + node)
        self.add("ZeroTime", zero_time=zero_time)
        self.add("MaxDimDesc", max_dim=dimensions)
        for index, kind in enumerate((UTILITY, CPU, CPU, GPU)):
            self.add("ProcDesc", proc_id=processor(node, index), kind=kind, uuid_size=16)

    def pack(self, kind, value):
        if kind == "string":
            return (value if isinstance(value, bytes) else (value or "").encode()) + b"\0"
        if kind in WIDTHS:
            return b"\x55" * {"array": 16 * self.dimensions, "point": 8 * self.dimensions,
                              "uuid": 16}[kind]
        return ((value or 0) % 256**int(kind)).to_bytes(int(kind), "little")

    def add(self, record, /, **values):
        if record in self.shapes:
            number, fields = self.shapes[record]
            self.records.append(struct.pack("<I", number) + b"".join(
                self.pack(kind, values.get(name)) for name, kind in fields
                if name != "redop" or values.get("mode") == REDUCE))

    def name_task(self, task_id, name, variant=None):
        self.add("TaskKind", task_id=task_id, name=name, overwrite=1)
        self.add("TaskVariant", task_id=task_id, variant_id=1, name=variant or name)

    def operation(self, op_id, parent=NO_PARENT, provenance=None):
        if provenance and self.version >= 1004:
            self.add("Provenance", provenance=1000 + op_id, prov=provenance)
            provenance = 1000 + op_id
        self.add("OperationInstance", op_id=op_id, parent_id=parent, provenance=provenance)

    def work(self, record, number, start, stop, on=1, **values):
        """It ends in the event of that number. Returns that."""
        self.add(record, **{"op_id": number, "proc_id": processor(self.node, on), "create": start,
                            "ready": start, "start": start, "stop": stop, "variant_id": 1,
                            "fevent": event(self.node, number), **values})
        return event(self.node, number)

    def task(self, number, task_id, start, stop, parent=NO_PARENT, **values):
        self.operation(number, parent)
        return self.work("TaskInfo", number, start, stop, task_id=task_id, **values)

    def preamble(self):
        lines = ["FileType: BinaryLegionProf v: 1.0"]
        if self.version >= 1009:
            lines = [f"FileType: BinaryLegionProf v: {self.version}", "legion-made-up"]
        for name, (number, fields) in self.shapes.items():
            declared = (f"{field}:{kind if kind in WIDTHS else 'unsigned long long'}:"
                        f"{WIDTHS.get(kind, kind)}" for field, kind in fields)
            lines.append(f"{name} {{id:{number}, {', '.join(declared)}}}")
        return "\n".join((*lines, "", "")).encode()

    def content(self, calibration=0):
        self.add("CalibrationErr", calibration_err=calibration)
        content = self.preamble() + b"".join(self.records)
        if "CalibrationErr" in self.shapes:
            self.records.pop()
        return content

    def write(self, folder, packed=True, calibration=0):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"prof_{self.node}.gz"
        content = self.content(calibration)
        path.write_bytes(gzip.compress(content, 1) if packed else content)
        return path


def ring_node(node, nodes, steps):
    """Each step waits for a copy from the node before, which also sends a message.

    Clocks are off by up to 6 us, and a message takes 1 us.
    """
    log, before = Log(node=node, nodes=nodes), (node - 1) % nodes
    log.name_task(1, "step")
    log.add("MetaDesc", kind=1, message=1, name="Halo")
    log.add("MemDesc", mem_id=memory(node), kind=SYSTEM, capacity=1 << 30)
    for step in range(steps):
        number = 10 + 4 * step
        time, sent = (100_000 * (step + 1) + 1000 * (each % 7) for each in (node, before))
        sender = event(before, number - 4) if step else 0
        handler = log.work("MessageInfo", number + 1, time + 1000, time + 2000, on=0, lg_id=1,
                           op_id=0, spawn=sent, creator=sender)
        copy = log.work("CopyInfo", number + 2, time + 3000, time + 9000, op_id=0, size=4096,
                        creator=handler)
        log.add("CopyInstInfo", src=memory(before), dst=memory(node), fevent=copy, num_hops=1)
        log.operation(number * nodes + node)
        log.work("TaskInfo", number, time + 10_000, time + 90_000, op_id=number * nodes + node,
                 task_id=1, create=time + 2000, creator=handler, critical=copy)
    return log


if __name__ == "__main__":
    for each in range(int(sys.argv[2])):
        ring_node(each, int(sys.argv[2]), 2000).write(pathlib.Path(sys.argv[1]))

"""Reads an archive with OTF2's own Python package, and prints what it holds as JSON."""
import collections
import json
import sys

import otf2


def main():
    kinds, visits, messages = (collections.Counter() for _ in range(3))
    stacks, created, running = collections.defaultdict(list), set(), []
    with otf2.reader.open(sys.argv[1]) as trace:
        ranks = {group: rank for rank, group in enumerate(trace.definitions.location_groups)}
        for location, event in trace.events:
            kind = type(event).__name__
            kinds[kind] += 1
            if kind == "Enter":
                stacks[location].append(event.region)
                visits[event.region.name] += not event.attributes
            elif kind == "Leave":
                assert stacks[location].pop() is event.region, event
            elif kind in ("MpiSend", "MpiIsend"):
                assert stacks[location][-1].name.startswith("MPI_"), event
                target = event.communicator.group.members[event.receiver].group
                messages[f"{ranks[location.group]}>{ranks[target]}"] += event.msg_length
            elif kind == "ThreadTaskCreate":
                created.add((event.thread_team, event.creating_thread, event.generation_number))
            elif kind == "ThreadTaskSwitch" and event.generation_number:
                running.append((event.thread_team, event.creating_thread, event.generation_number))
        claimed = sum(location.number_of_events for location in trace.definitions.locations)
    assert not any(stacks.values()) and created >= set(running) and claimed == sum(kinds.values())
    json.dump({"kinds": kinds, "visits": visits, "messages": messages,
               "never_run": len(created - set(running))}, sys.stdout)


main()

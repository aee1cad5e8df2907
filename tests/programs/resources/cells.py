"""Sixty cells of Hodgkin and Huxley in NEURON. Prints what the first one did."""
from neuron import h

h.load_file("stdrun.hoc")
cells = [h.Section(name=f"cell{i}") for i in range(60)]
for cell in cells:
    cell.insert("hh")
    cell.nseg = 11
clamp = h.IClamp(cells[0](0.5))
clamp.delay, clamp.dur, clamp.amp = 1, 50, 30
voltage = h.Vector().record(cells[0](0.5)._ref_v)
h.finitialize(-65)
h.continuerun(100)
print(len(voltage), voltage.max(), voltage.sum())

# Rebuilds the built-in models: `make -f models.mk haizhe`. Needs the train extra.
# DATA is the folder that holds the real data sets, which docs/training.md says where to get.
DATA ?= $(or $(AUVDIAG_DATA),data)
AUVDIAG ?= .venv/bin/auvdiag
BUILTIN := onboard/auvdiag/models/builtin
WORK := build/models

.PHONY: haizhe haizhe-bilstm sim-nav

haizhe:
	$(AUVDIAG) train $(DATA)/haizhe --out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

haizhe-bilstm:
	$(AUVDIAG) train $(DATA)/haizhe --arch bilstm-attention-miniloss --out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

# A short window, so that a fault that begins mid-dive soon fills it. It needs no commands from its sender.
sim-nav:
	rm -rf $(WORK)/simulated-dives
	$(AUVDIAG) simulate $(WORK)/simulated-dives --count 40 --seconds 40
	$(AUVDIAG) train $(WORK)/simulated-dives --window 80 --credit "Simulated by auvdiag simulate" \
		--channels depth,roll,pitch,roll_rate,pitch_rate,yaw_rate,accel_x,accel_y,accel_z \
		--out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

.PHONY: rotor rotor-clstm sim-thruster

ROTOR = $(DATA)/rotor --labels normal,unbalance_light,unbalance_very_heavy,misalignment,bent_shaft \
	--credit "Analog Devices, Inc., Motor Fault Sample Dataset (analogdevicesinc/CbM-Datasets), Apache 2.0"

rotor:
	$(AUVDIAG) train $(ROTOR) --out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

rotor-clstm:
	$(AUVDIAG) train $(ROTOR) --arch clstm-cnn-attention --out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

sim-thruster:
	rm -rf $(WORK)/simulated-thruster
	$(AUVDIAG) simulate $(WORK)/simulated-thruster --kind vibration
	$(AUVDIAG) train $(WORK)/simulated-thruster --credit "Simulated by auvdiag simulate" \
		--out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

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

# A short window, so that a fault that begins mid-dive soon fills it.
sim-nav:
	rm -rf $(WORK)/simulated-dives
	$(AUVDIAG) simulate $(WORK)/simulated-dives --count 60
	$(AUVDIAG) train $(WORK)/simulated-dives --window 80 --credit "Simulated by auvdiag simulate" \
		--out $(BUILTIN)/$@.onnx --run $(WORK)/$@.run

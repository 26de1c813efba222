PETSC ?= $(abspath $(VENV))/petsc
MICROMAMBA ?= micromamba

.PHONY: petsc case-petsc

# PETSc for real numbers, with hypre and MPICH: 400 MB. No test needs it.
petsc: $(PETSC)/include/petscksp.h

$(PETSC)/include/petscksp.h:
	@command -v $(MICROMAMBA) >/dev/null || { echo "PETSc comes from conda-forge. Install micromamba, or name mamba or conda with MICROMAMBA=."; exit 1; }
	$(MICROMAMBA) create --yes --quiet --prefix $(PETSC) --override-channels --channel conda-forge 'petsc=3.26.*=real*' mpich

case-petsc: petsc $(ENV)
	PETSC_DIR=$(PETSC) $(BIN)/python -m case_studies.petsc.run

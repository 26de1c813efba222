# build.sh SOURCE PROGRAM: compile against the PETSc and the MPI in PETSC_DIR.
: "${PETSC_DIR:?must name the folder of PETSc; make case-petsc installs one}"
exec cc -O2 -Wall "$1" -o "$2" -I"$PETSC_DIR/include" -L"$PETSC_DIR/lib" -Wl,-rpath,"$PETSC_DIR/lib" -lpetsc -lmpi -lm

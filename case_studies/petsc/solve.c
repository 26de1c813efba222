/* Anisotropic diffusion, -0.01 u_xx - u_yy = f, on the unit square with u = 0 on its edge.
 *
 * The command line is PETSc's own, with -size N for the grid. It prints the CPU time of set-up and solve as JSON.
 * It fails if the solver diverges, or if the residual is not as small as the solver says.
 */
#include <petscdmda.h>
#include <petscksp.h>
#include <time.h>

static const PetscReal ANISOTROPY = 0.01, TOLERANCE = 1e-8;
static const PetscInt MOST_ITERATIONS = 1000;

/* Five points. The edge is eliminated from the other rows, which keeps the matrix symmetric. */
static PetscErrorCode assemble(DM grid, PetscInt n, Mat A, Vec b)
{
    const PetscInt steps[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    const PetscReal h = 1.0 / (n - 1);
    PetscScalar **f;

    PetscFunctionBeginUser;
    PetscCall(DMDAVecGetArray(grid, b, &f));
    for (PetscInt j = 0; j < n; j++)
        for (PetscInt i = 0; i < n; i++) {
            const int inner = i > 0 && j > 0 && i < n - 1 && j < n - 1;
            MatStencil columns[5] = {{.i = i, .j = j}};
            PetscScalar values[5] = {2 * (1 + ANISOTROPY)};
            PetscInt count = 1;
            for (int at = 0; inner && at < 4; at++) {
                const PetscInt x = i + steps[at][0], y = j + steps[at][1];
                if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
                    columns[count] = (MatStencil){.i = x, .j = y};
                    values[count++] = x != i ? -ANISOTROPY : -1;
                }
            }
            PetscCall(MatSetValuesStencil(A, 1, columns, count, columns, values, INSERT_VALUES));
            f[j][i] = inner ? h * h * (1 + i * h * j * h) : 0;
        }
    PetscCall(DMDAVecRestoreArray(grid, b, &f));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    PetscInt n = 65, iterations;
    PetscReal residual, length;
    KSPConvergedReason reason;
    DM grid;
    Mat A;
    Vec x, b, r;
    KSP ksp;
    PC pc;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-size", &n, NULL));
    PetscCall(DMDACreate2d(PETSC_COMM_SELF, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n, n, 1, 1, 1, 1,
                           NULL, NULL, &grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &A));
    PetscCall(DMCreateGlobalVector(grid, &b));
    PetscCall(VecDuplicate(b, &x));
    PetscCall(VecDuplicate(b, &r));
    PetscCall(assemble(grid, n, A, b));

    PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetDM(pc, grid)); /* geometric multigrid coarsens it */
    /* With the true residual, every method stops at the same accuracy. */
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(ksp, TOLERANCE, PETSC_DEFAULT, PETSC_DEFAULT, MOST_ITERATIONS));
    PetscCall(KSPSetFromOptions(ksp));

    const clock_t start = clock();
    PetscCall(KSPSolve(ksp, b, x));
    const double milliseconds = 1000.0 * (clock() - start) / CLOCKS_PER_SEC;

    PetscCall(KSPGetConvergedReason(ksp, &reason));
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(MatResidual(A, b, x, r));
    PetscCall(VecNorm(r, NORM_2, &residual));
    PetscCall(VecNorm(b, NORM_2, &length));
    const int solved = reason > 0 && residual <= 10 * TOLERANCE * length;
    if (solved)
        printf("{\"cpu_ms\": %.3f, \"iterations\": %d}\n", milliseconds, (int)iterations);
    else
        fprintf(stderr, "%s, with a relative residual of %.1e\n", KSPConvergedReasons[reason], residual / length);

    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&r));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
    PetscCall(DMDestroy(&grid));
    PetscCall(PetscFinalize());
    return !solved;
}

/* Poisson's equation on a square, for clock.py. Its arguments are the method, the relaxation factor, and the
   iterations between two tests for convergence. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 160
#define EACH for (int i = 1; i <= N; i++) for (int j = 1; j <= N; j++)
#define BACKWARDS for (int i = N; i >= 1; i--) for (int j = N; j >= 1; j--)
#define AROUND(u) (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1])

typedef double Grid[N + 2][N + 2];
static Grid x, r, z, p, q;

static int converged(void) {
    double sum = 0;
    EACH {
        double residual = 1 + AROUND(x) - 4 * x[i][j];
        sum += residual * residual;
    }
    return sum < 1e-10 * N * N;
}

/* One step of conjugate gradients, with SSOR as the preconditioner if omega is above 0. */
static void conjugate(double omega) {
    static double before;
    double now = 0, curvature = 0;
    EACH z[i][j] = omega ? omega * (r[i][j] + z[i - 1][j] + z[i][j - 1]) / 4 : r[i][j];
    if (omega) BACKWARDS z[i][j] += omega * (z[i + 1][j] + z[i][j + 1]) / 4;
    EACH now += r[i][j] * z[i][j];
    if (now < 1e-30) return;
    EACH p[i][j] = z[i][j] + (before ? now / before : 0) * p[i][j];
    EACH curvature += p[i][j] * (q[i][j] = 4 * p[i][j] - AROUND(p));
    EACH x[i][j] += now / curvature * p[i][j], r[i][j] -= now / curvature * q[i][j];
    before = now;
}

static void relax(double omega, int colour) {
    for (int i = 1; i <= N; i++)
        for (int j = 1 + (colour >= 0 && (i + colour) % 2); j <= N; j += 1 + (colour >= 0))
            x[i][j] += omega * ((1 + AROUND(x)) / 4 - x[i][j]);
}

int main(int count, char **words) {
    if (count != 4) return fputs("usage: poisson cg|ssor-cg|sor|red-black OMEGA INTERVAL\n", stderr), 2;
    double omega = atof(words[2]);
    EACH r[i][j] = 1;
    for (int step = 0, interval = atoi(words[3]); step % interval || !converged(); step++) {
        if (!strcmp(words[1], "sor")) relax(omega, -1);
        else if (!strcmp(words[1], "red-black")) relax(omega, 0), relax(omega, 1);
        else conjugate(strcmp(words[1], "cg") ? omega : 0);
    }
}
